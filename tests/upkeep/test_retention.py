import os
import time
from datetime import timedelta

import pytest

from nightdesk.clock import now
from nightdesk.press import job as press
from nightdesk.store import tables
from nightdesk.upkeep import retention
from tests.files.samples import comic
from tests.newsroom import alert, story


def age(desk, days):
    with desk.project.db.write() as tx:
        tx.execute(tables.items.update().values(claimed_at=now() - timedelta(days=days)))
    for path in desk.project.private.rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)


def test_only_the_pages_of_finished_links_go_and_duplicates_are_still_known(either_desk, web):
    desk, originals = either_desk, either_desk.project.originals
    file = desk.send(desk.name(), comic())
    desk.job = press.JOB
    doubtful = story(2, about="The Harbourside BID in Eastbrook")
    mail = desk.receive(alert([story(1), doubtful, story(3)], web))
    desk.run()
    published, held, twin = desk.links()
    desk.change(twin, original=file.original)  # the same bytes came as a link too

    age(desk, 89)
    retention.tidy(desk.project)
    assert desk.links()[0].original
    age(desk, 91)
    retention.tidy(desk.project)
    stored = [originals.path(item.original).exists() for item in (published, held, mail, file)]
    assert stored == [False, True, True, True]
    assert [bool(link.original) for link in desk.links()] == [False, True, False]
    assert desk.public()

    desk.clip(published.name, web.serve_story(story(1, "Other Paper")))
    assert [link.state for link in desk.links()[3:]] == ["duplicate"]


def test_room_is_made_even_while_the_store_cannot_be_written(desk, monkeypatch):
    def full():
        raise OSError("No space left on device")

    (old := desk.project.private / "outbox/a.eml").parent.mkdir()
    old.touch()
    age(desk, 31)
    monkeypatch.setattr(desk.project.db, "write", full)
    with pytest.raises(OSError, match="No space"):
        retention.tidy(desk.project)
    assert not old.exists()


def test_old_mail_extracts_and_halves_go_unless_kept_for_good(desk):
    private = desk.project.private
    names = ["outbox/old/a.eml", "extracts/old/desk/1.html", "originals/ab/.1234.partial"]
    for name in names:
        (private / name).parent.mkdir(parents=True)
        (private / name).touch()
    age(desk, 31)
    (private / "outbox/new.eml").touch()
    desk.set(keep__extracts_days=0)
    retention.tidy(desk.project)
    assert [(private / name).exists() for name in names] == [False, True, False]
    assert [path.name for path in (private / "outbox").iterdir()] == ["new.eml"]
