import email
from datetime import timedelta

from aiosmtpd.handlers import Mailbox

from nightdesk.clock import now
from nightdesk.files import deadlines
from nightdesk.files.features import WEEK
from nightdesk.store import tables
from tests.files import samples
from tests.servers.relays import secure_relay


def added_days_ago(desk, days):
    with desk.project.db.write() as tx:
        tx.execute(tables.features.update().values(added_at=now() - timedelta(days=days)))


def late(desk):
    return [(missed.day - desk.day()).days for missed in deadlines.missed(desk.project)]


def test_what_is_late(either_desk):
    desk = either_desk
    desk.add_features("code,lead\nowl,3 days")
    assert late(desk) == []  # a new feature owes nothing for the past
    added_days_ago(desk, 3)
    assert late(desk) == [1, 2, 3]
    desk.send(desk.name(ahead=1), samples.comic())
    desk.send(desk.name(".doc", 2), b"not something that we read")
    desk.send(desk.name("-solution.png", 3), samples.comic())
    assert late(desk) == [2, 3]
    shown = desk.command("status").stdout.partition("Past their deadline")[2]
    assert (str(desk.day(3)) in shown, desk.name(".doc", 2) in shown) == (True, True)
    desk.add_features(f"code,days\nowl,{WEEK[desk.day(3).weekday()]}")
    assert late(desk) == [3]


def test_each_missed_deadline_is_told_once_through_the_relay_or_the_outbox(desk, tmp_path):
    desk.add_features("code,lead\nowl,1")
    added_days_ago(desk, 1)
    deadlines.raise_alarms(desk.project)
    (notice,) = (desk.project.private / "outbox/notices").iterdir()
    assert "Night Owl" in email.message_from_bytes(notice.read_bytes())["Subject"]

    with secure_relay(Mailbox(tmp_path / "mail"), tmp_path) as uri:
        desk.connect("smtp", uri, notify__to=["editor@example.test"])
        added_days_ago(desk, 2)
        for _ in range(2):
            deadlines.raise_alarms(desk.project)
    (sent,) = (tmp_path / "mail/new").iterdir()
    assert email.message_from_bytes(sent.read_bytes())["X-RcptTo"] == "editor@example.test"
