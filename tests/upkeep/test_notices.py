import email
from datetime import timedelta
from functools import partial

import pytest
from aiosmtpd.handlers import Mailbox

from nightdesk.clock import now
from nightdesk.digest.nightly import Night
from nightdesk.digest.subscribers import subscriptions
from nightdesk.files.remote import pulls
from nightdesk.outcomes import Fault
from nightdesk.press import feeds, intake
from nightdesk.press import job as press
from nightdesk.press.ingest import ingest_file, ingest_urls
from nightdesk.store import health, tables
from nightdesk.upkeep import monitors, notices, problems
from nightdesk.upkeep.dags import DAGS
from tests.digest.conftest import DigestDesk
from tests.files.samples import comic
from tests.newsroom import mail, rss
from tests.servers.relays import secure_relay
from tests.servers.website import reply


@pytest.fixture
def look(monkeypatch):
    """Gives what a look, so many hours from now, tells the operator."""

    def look(desk, hours=0):
        monkeypatch.setattr(notices, "now", lambda: now() + timedelta(hours=hours))
        told = []
        found = problems.find(desk.project)
        notices.tell(desk.project, found, lambda *notice: told.append(": ".join(notice)))
        return told

    return look


def test_a_quiet_project_tells_nothing(either_desk, look):
    either_desk.send(either_desk.name(), comic())
    assert look(either_desk) + look(either_desk, 100) == []


def test_items_that_fail_for_good_share_one_notice_and_are_told_once(desk, look):
    first, second, third = (desk.receive(mail(str(number))) for number in range(3))
    for item in (first, second):
        desk.change(item, state="failed", reason="Given up.", due_at=None)
    desk.change(third, state="failed", due_at=now() + timedelta(hours=1), failing_since=now())
    (told,) = look(desk)
    assert (told.startswith("Nightdesk: Failed for good"), told.count("Given up.")) == (True, 2)
    assert look(desk, 1) + look(desk, 50) == []
    desk.change(third, failing_since=now() - timedelta(hours=7))
    assert "Items keep failing" in look(desk, 51)[0]


def test_a_watcher_that_cannot_sign_in_is_told_with_the_servers_reason(desk, look, imap_server):
    desk.connect("mail", f"imap://desk:wrong@127.0.0.1:{imap_server.port}?tls=none")
    with pytest.raises(Fault):
        intake.mailbox(desk.project).collect()
    assert "Authentication failed" in desk.command("status").stdout
    assert look(desk) == []
    (told,) = look(desk, 0.6)
    assert "The mailbox is not being read" in told
    assert "Authentication failed" in told
    with desk.project.db.write() as tx:
        tx.execute(tables.health.update().values(expected_since=now() - timedelta(days=4)))
    assert "No new mail has ever come" in look(desk, 1)[0]


def test_all_that_is_set_up_is_a_problem_once_it_has_not_worked_in_its_time(desk, monkeypatch):
    desk.set(
        **dict.fromkeys(("mail__connection", "digest__bounce_connection"), "x"),
        press__feeds=["https://example.org/feed"],
        files__sources=[{"name": "owls", "url": "ftp://example.org"}],
        backup__folder="backups",
        report__to=["press@example.org"],
        wordpress__connection="x",
    )
    timed = [each for each in monitors.expected(desk.project, ()) if each.every]
    for monitor in timed:
        health.record_success(desk.project.db, monitor.name)
    assert problems.find(desk.project) == []
    monkeypatch.setattr(monitors, "now", lambda: now() + timedelta(hours=27))
    told = " ".join(each.words for each in problems.find(desk.project))
    for label in ("The mailbox", "The landing folder var/landing", "Feed 1", "The source owls"):
        assert f"{label} has not worked since" in told
    for label in ("The mailbox for bounces", "The nightly backup"):
        assert f"{label} has not worked since" in told
    for dag in set(DAGS) - {"sync_targets"}:  # which shows by what a target lacks
        assert f"is the DAG {dag} unpaused?" in told


@pytest.mark.parametrize("kind", ["mail", "file"])
def test_a_held_mail_or_file_is_told(either_desk, look, kind):
    desk = either_desk
    if kind == "file":
        desk.send("misnamed.png", comic())
    else:
        desk.job = press.JOB
        desk.receive(mail("https://example.org/story", to="guessable@example.test"))
        desk.run()
    assert look(desk) == []
    (told,) = look(desk, 0.6)
    assert f"A {kind} is held" in told


def test_links_are_told_of_when_many_sites_fail_or_nobody_attends_the_desk(desk, look):
    ingest_urls(desk.project, [f"https://paper{n}.example/a" for n in range(6)], "a test")
    failing = {"state": "failed", "due_at": now() + timedelta(hours=1)}
    *links, held = desk.links()
    for link in desk.links():
        desk.change(link, due_at=None, state="held", claimed_at=now())
    for link in links:
        assert look(desk) == []
        desk.change(link, **failing, failing_since=now() - timedelta(hours=7))
    desk.change(held, claimed_at=now() - timedelta(days=4))
    assert [each.split(": ")[1] for each in look(desk)] == [
        "Items keep failing",
        "Links are waiting at the desk",
    ]


def test_days_without_an_alert_are_told_again_only_after_alerts_came_back(desk, look):
    alert = desk.receive(mail())
    long_ago = partial(desk.change, alert, arrived_at=now() - timedelta(days=4))
    long_ago()
    assert "No alert mail has come" in look(desk)[0]
    for hours, notices_due in ((1, 0), (20, 1)):
        desk.change(alert, arrived_at=now())
        assert look(desk, hours) == []
        long_ago()
        assert len(look(desk, hours)) == notices_due


def test_old_mail_on_the_first_day_is_no_sign_that_alerts_have_stopped(either_desk, look):
    (either_desk.home / "old.eml").write_bytes(bytes(mail(headers=[("Date", "1 May 2020 09:00")])))
    assert "1 stored" in ingest_file(either_desk.project, either_desk.home / "old.eml", trust=True)
    assert look(either_desk) == []


def test_a_feed_that_keeps_failing_is_told_without_its_address(desk, web, look):
    desk.set(press__feeds=[web.serve("/good", rss()), web.serve("/secret", reply(500))])
    with pytest.raises(Fault):
        feeds.poll(desk.project)
    assert look(desk) == []
    (told,) = look(desk, 2.1)
    assert told.endswith("read: Feed 2 has not worked yet. The server answered 500.")
    web.serve("/secret", rss())
    feeds.poll(desk.project)
    assert problems.find(desk.project) == []


def test_a_source_that_keeps_failing_is_told(desk, web, look):
    desk.set(files__sources=[{"name": "owls", "url": web.serve("/owl.png", reply(500))}])
    with pytest.raises(Fault):
        pulls.pull_all(desk.project)
    assert "The source owls has not worked yet" in desk.command("status").stdout
    assert look(desk) == []
    (told,) = look(desk, 2.1)
    assert "A feed or source is not being read: The source owls" in told

    web.serve("/owl.png", comic())
    pulls.pull_all(desk.project)
    assert problems.find(desk.project) == []


def test_a_digest_is_incomplete_once_sending_has_stood_still(either_desk, look, relay):
    desk = either_desk
    DigestDesk.relay_through(desk, relay.uri)
    desk.send(desk.name(), comic())
    (desk.home / "readers.csv").write_text("email,forums\na@example.org,Night Owl")
    subscriptions.import_file(desk.project, desk.home / "readers.csv")
    night = Night(desk.project, "run", "manual")
    night.snapshot()
    assert look(desk) == []
    assert "1 not reached" in look(desk, 1.1)[0]
    night.send(*night.shards())
    assert problems.find(desk.project) == []
    night.report()
    with desk.project.db.write() as tx:
        tx.execute(tables.ledger.update().values(state="unknown"))
        tx.execute(tables.readers.update().values(joined_at=now() - timedelta(days=2)))
    assert "1 unknown" in problems.find(desk.project)[0].words
    assert look(desk, 2) == []
    (told,) = look(desk, 3.1)
    assert "No edition has been made" in told
    assert "1 unknown" not in told  # that edition has had its notice


@pytest.mark.parametrize("change", ["came back", "left"])
def test_a_reader_who_came_back_or_left_since_is_owed_nothing(desk, change, relay):
    DigestDesk.relay_through(desk, relay.uri)
    desk.send(desk.name(), comic())
    (desk.home / "readers.csv").write_text("email,forums\na@example.org,Night Owl")
    subscriptions.import_file(desk.project, desk.home / "readers.csv")
    night = Night(desk.project, "run", "manual")
    night.snapshot()
    night.send(*night.shards())
    night.report()
    with desk.project.db.write() as tx:
        if change == "came back":
            tx.execute(tables.ledger.delete())
        else:
            tx.execute(tables.ledger.update().values(state="failed"))
            tx.execute(tables.readers.update().values(unsubscribed=True))
    assert problems.find(desk.project) == []


def test_a_problem_that_is_being_mended_is_not_told(desk, monkeypatch):
    told = []
    for hours, left in enumerate("3221"):
        monkeypatch.setattr(notices, "now", lambda hours=hours: now() + timedelta(hours=hours))
        problem = problems.Problem("one", "Late", left, timedelta(minutes=30), progress=left)
        notices.tell(desk.project, [problem], lambda _, body: told.append(body))
    assert told == ["2"]


def test_a_check_that_breaks_is_told_and_silences_no_other(desk, look):
    desk.set(notify__free_gigabytes=10**6)
    with desk.project.db.write() as tx:
        tx.execute(tables.features.update().values(fields=7))
    assert "The disk is nearly full" in look(desk)[0]
    assert "Could not check deadlines" in look(desk, 1.1)[0]


def test_a_notice_that_is_refused_holds_up_no_other(desk):
    told = []

    def send(subject, body):
        if body.startswith("spam"):
            raise Fault("554 Looks like spam")
        told.append(body)

    both = [problems.Problem(words, words, words) for words in ("spam", "ham")]
    for _ in range(2):
        with pytest.raises(Fault):
            notices.tell(desk.project, both, send)
    assert told == ["ham"]


def test_a_disk_that_is_nearly_full_is_told(desk, look):
    desk.set(notify__free_gigabytes=10**6)
    (told,) = look(desk)
    assert "The disk is nearly full" in told


def test_a_missed_deadline_is_mailed_once_the_relay_is_back(desk, tmp_path):
    def tell():
        notices.tell(desk.project, problems.find(desk.project), partial(notices.mail, desk.project))

    desk.add_features("code,lead\nowl,1")
    with desk.project.db.write() as tx:
        tx.execute(tables.features.update().values(added_at=now() - timedelta(days=1)))
    desk.connect("smtp", "smtp://127.0.0.1:1", notify__to=["editor@example.test"])
    with pytest.raises(Fault):
        tell()
    with secure_relay(Mailbox(tmp_path / "mail"), tmp_path) as uri:
        desk.connect("smtp", uri)
        tell(), tell()
    (sent,) = (email.message_from_bytes(p.read_bytes()) for p in (tmp_path / "mail/new").iterdir())
    assert sent["X-RcptTo"] == "editor@example.test"
    assert "Night Owl for" in sent.get_payload()
