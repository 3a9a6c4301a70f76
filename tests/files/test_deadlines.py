import email
import ssl
from datetime import timedelta

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import AuthResult

from nightdesk.clock import now
from nightdesk.files import deadlines
from nightdesk.files.features import WEEK
from nightdesk.orchestration.local import free_port
from nightdesk.store import tables
from tests.files import samples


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

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    relay = Controller(
        Mailbox(tmp_path / "mail"),
        "127.0.0.1",
        free_port(),
        tls_context=context,
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"pw"),
    )
    relay.start()
    try:
        uri = f"smtp://desk:pw@127.0.0.1:{relay.port}?ca_file={tmp_path}/ca.pem"
        desk.connect("smtp", uri, notify__to=["editor@example.test"])
        added_days_ago(desk, 2)
        for _ in range(2):
            deadlines.raise_alarms(desk.project)
    finally:
        relay.stop()
    (sent,) = (tmp_path / "mail/new").iterdir()
    assert email.message_from_bytes(sent.read_bytes())["X-RcptTo"] == "editor@example.test"
