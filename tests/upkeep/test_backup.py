import threading

import pytest
from sqlalchemy import select

from nightdesk.digest import subscriptions
from nightdesk.digest.nightly import Night
from nightdesk.outcomes import BadInput
from nightdesk.press import job as press
from nightdesk.press.ingest import ingest_urls
from nightdesk.press.search import search
from nightdesk.project import Project
from nightdesk.store import items, tables
from nightdesk.upkeep import backup
from tests.files.samples import comic
from tests.newsroom import alert, nightdesk, story


def rows(project):
    with project.db.read() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in tables.metadata.sorted_tables
            if table.name != "claims"
        }


def files(home):
    paths = (path for path in home.rglob("*") if path.is_file())
    kept = (p for p in paths if {"originals", "renditions", "public", "parsers"} & set(p.parts))
    return {path.relative_to(home): path.read_bytes() for path in kept if path.suffix != ".pyc"}


def a_nights_work(desk, web):
    desk.add_parser("ours", "")
    desk.send(desk.name(), comic())
    desk.job = press.JOB
    desk.receive(alert([story(1), story(1, "Other Paper")], web))
    desk.run()
    (desk.home / "readers.csv").write_text("email,forums\na@example.org,Press clippings")
    subscriptions.import_file(desk.project, desk.home / "readers.csv")
    night = Night(desk.project, "run", "manual")
    night.snapshot()
    night.send(*night.shards())


@pytest.fixture
def new_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("new home")
    (home / "nightdesk.toml").write_text("[site]\n# Nothing is set.")
    return home


@pytest.mark.parametrize("into_postgres", [False, True])
def test_a_backup_restores_whole_on_either_database(
    either_desk, web, new_home, into_postgres, request
):
    desk, archive = either_desk, new_home / "backup.tar"
    a_nights_work(desk, web)
    backup.make(desk.project, archive)
    assert archive.stat().st_mode & 0o077 == 0
    if into_postgres:
        uri = request.getfixturevalue("new_postgres_database")()
        (new_home / ".env").write_text(f"AIRFLOW_CONN_NIGHTDESK_DB={uri}")
    backup.restore(new_home, archive)

    with Project.open(new_home) as restored:
        assert restored.db.is_sqlite != into_postgres
        assert restored.settings == desk.project.settings
        assert rows(restored) == rows(desk.project)
        assert files(new_home) == files(desk.home)
        assert len(search(restored.db, "saltmere", 5)) == 1
        ingest_urls(restored, ["https://example.org/new"], "a test")  # ids carry on
        with pytest.raises(BadInput, match="store is in use"):
            backup.restore(new_home, archive)


def test_a_backup_beside_a_writer_is_of_one_moment(either_desk, new_home):
    project, stop = either_desk.project, threading.Event()

    def write():
        for number in range(100_000):
            ingest_urls(project, [f"https://example.org/{number}"], "a test")
            if stop.is_set():
                return

    (writer := threading.Thread(target=write)).start()
    backup.make(project, new_home / "backup.tar")
    stop.set()
    writer.join()
    backup.restore(new_home, new_home / "backup.tar")
    with Project.open(new_home) as restored:
        found = rows(restored)
    assert 0 < len(found["items"]) == len(found["history"])


def test_what_wordpress_got_after_the_backup_is_not_posted_again(desk, web, site, new_home):
    desk.job = press.JOB
    desk.connect("wordpress", site.uri())
    assert desk.command("backup", new_home / "backup.tar").returncode == 0
    link = desk.clip(web.serve_story(story(1)))
    (new_home / ".env").write_bytes((desk.home / ".env").read_bytes())
    assert "1 link more" in nightdesk("restore", "backup.tar", home=new_home, cwd=new_home).stdout
    with Project.open(new_home) as restored, restored.db.read() as connection:
        assert items.find(connection, "link", link.key).state == "duplicate"


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_backup_that_is_cut_short_is_refused(desk, new_home, kept):
    backup.make(desk.project, archive := new_home / "backup.tar")
    archive.write_bytes(archive.read_bytes()[: int(archive.stat().st_size * kept)])
    with pytest.raises(BadInput, match="not a whole Nightdesk backup"):
        backup.restore(new_home, archive)
    assert not (new_home / "var").exists()
