import sqlite3
from contextlib import closing
from pathlib import Path

from nightdesk.press.ingest import ingest_urls
from nightdesk.press.search import search
from nightdesk.project import Project
from nightdesk.store import copying
from tests.newsroom import story

FIRST = Path(__file__).with_name("schema-0001.sql")


def contents(path, columns=None):
    with closing(sqlite3.connect(path)) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        ]
        columns = columns or {
            name: ", ".join(f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({name})"))
            for name in set(names) - {"alembic_version"}
        }
        rows = {name: set(db.execute(f"SELECT {c} FROM {name}")) for name, c in columns.items()}
    return columns, rows


def test_a_store_of_the_first_schema_opens_whole_and_works_on(either_desk, web, tmp_path):
    path = tmp_path / "old/var/private/nightdesk.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FIRST.read_text())
    columns, before = contents(path)
    assert len(before["items"]) == 4

    with Project.open(tmp_path / "old") as old:
        assert len(search(old.db, "saltmere", 5)) == 1
        assert contents(path, columns)[1] == before
        with either_desk.project.db.write() as tx:
            tx.exec_driver_sql("DELETE FROM entities")
        copying.copy(old.db, either_desk.project.db)
    ingest_urls(either_desk.project, [web.serve_story(story(3))], "a test")
    either_desk.run("a later run")
    assert either_desk.states() == ["published", "held", "held", "published"]
    assert [post.link for post in either_desk.posts()] == ["https://example.org/?p=41", None]
