"""Which posts and editions become Asset events. tests/dags/test_install.py follows real ones."""

from datetime import timedelta

import pytest

from nightdesk.clock import now
from nightdesk.demo import works
from nightdesk.digest.nightly import Night
from nightdesk.files import publish
from nightdesk.orchestration import announcements
from nightdesk.press.ingest import ingest_urls
from nightdesk.store import posts, tables
from tests.digest.conftest import DigestDesk
from tests.files import samples
from tests.files.conftest import Syndicate
from tests.newsroom import story

ONE, TWO = samples.comic(words="One"), samples.comic(words="Two")


def announced(desk, run="a run", *, last_succeeded=True):
    """What a task of watch_results does."""
    announcements.settle(desk.project, lambda _: last_succeeded)
    return announcements.take(desk.project, run)


def shown(desk):
    return desk.project.db.query(posts.find)


def test_a_clipping_is_announced_until_a_run_has_succeeded_and_then_no_more(either_desk, web):
    desk = either_desk
    link = desk.clip(url := web.serve_story(story(1)))
    ((kind, about),) = announced(desk, "first")
    assert (kind, about["item_id"], about["source_url"]) == ("clipping", link.id, url)
    assert about["url"] == f"http://127.0.0.1:8081/posts/{about['post_id']}"
    assert not desk.project.db.query(announcements.are_due)
    assert announced(desk, "second", last_succeeded=False) == [(kind, about)]
    assert announced(desk, "third") == announced(desk, "fourth", last_succeeded=False) == []


def test_results_wait_for_work_that_is_under_way_but_not_for_long(desk, web, monkeypatch):
    desk.clip(web.serve_story(story(1)))
    ingest_urls(desk.project, [web.serve_story(story(2))], "a test")
    desk.plan()
    assert announced(desk) == []
    monkeypatch.setattr(announcements, "now", lambda: now() + timedelta(minutes=2))
    assert len(announced(desk)) == 1


def test_a_draft_is_announced_when_it_is_published(desk, web):
    link = desk.clip(web.serve_story(story(1)))
    for draft, count in ((True, 0), (False, 1)):
        with desk.project.db.write() as tx:
            posts.change(tx, posts.of_item(tx, link.id), draft=draft)
        desk.sync()
        assert len(announced(desk)) == count


def test_neither_a_backfilled_nor_a_private_post_is_announced(desk, web):
    ingest_urls(desk.project, [web.serve_story(story(1))], "a backfill", archival=True)
    desk.run()
    assert (desk.states(), announced(desk)) == (["published"], [])
    with desk.project.db.write() as tx:
        tx.execute(tables.forums.update().values(private=True))
    desk.clip(web.serve_story(story(2)))
    assert (desk.states(), announced(desk)) == (["published"] * 2, [])
    announcements.settle(desk.project, lambda _: False)
    assert not desk.project.db.query(announcements.are_due)


def test_a_file_is_announced_and_so_is_its_correction(tmp_path):
    with Syndicate(tmp_path) as desk:
        for revision, words in enumerate(("One", "Two"), start=1):
            desk.send(desk.name(), samples.comic(words=words))
            ((kind, about),) = announced(desk)
            assert (kind, about["feature"], about["revision"]) == ("file", "owl", revision)
            places = [each.partition("/files/")[2] for each in about["files"]]
            assert places
            assert all((desk.home / "var/public" / place).is_file() for place in places)


@pytest.mark.parametrize(
    ("files", "next_day"),
    [({".txt": works.CROSSWORD.encode()}, 0), ({".png": ONE, "-solution.png": TWO}, 1)],
    ids=["in the puzzle", "a file of its own"],
)
def test_a_solution_has_an_event_only_if_it_is_another_file(tmp_path, monkeypatch, files, next_day):
    with Syndicate(tmp_path) as desk:
        desk.add_features("code,solution\nowl,next day")
        for ending, data in files.items():
            desk.send(desk.name(ending), data)
        assert len(announced(desk)) == 1
        before, midnight = shown(desk), desk.files()[0].due_at
        monkeypatch.setattr(publish, "now", lambda: midnight)
        for file in desk.files():
            desk.change(file, due_at=now())
        desk.run()
        assert shown(desk).files.keys() > before.files.keys()
        assert len(announced(desk)) == next_day


def test_withdrawing_one_part_of_a_work_is_no_publication(tmp_path):
    with Syndicate(tmp_path) as desk:
        desk.send(desk.name("-colour.png"), ONE)
        mono = desk.send(desk.name("-bw.png"), TWO)
        assert len(announced(desk)) == 1
        assert desk.command("files", "withdraw", mono.id).returncode == 0
        desk.run(), desk.sync()
        assert (len(shown(desk).manifest["parts"]), announced(desk)) == (1, [])


def test_an_edition_is_announced_once_and_names_no_reader(tmp_path, relay):
    with DigestDesk(tmp_path) as desk:
        desk.subscribe("user id,forums\n2,1\n3,1")
        desk.relay_through(relay.uri)
        post = desk.board.add_post(1, "News")
        events = []
        for _ in range(2):  # the second time, as if the run had been cleared
            night = Night(desk.project, "by hand", "manual")
            night.extract(*night.snapshot())
            night.send(*night.shards())
            night.report()
            events += announced(desk)
    ((kind, about),) = events
    assert (kind, about["mails"], about["post_ids"]) == ("edition", {"sent": 2}, {"bb": [post]})
    assert "@" not in str(about)
