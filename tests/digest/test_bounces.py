import re
from datetime import timedelta
from email.message import EmailMessage
from functools import partial

import pytest

from nightdesk.clock import now
from nightdesk.digest import bounces
from nightdesk.digest.bounces import verdicts
from nightdesk.digest.signing import Signer
from nightdesk.press.job import drain_spool

DEAD = "Action: failed\nStatus: 5.1.1\nDiagnostic-Code: smtp; 550 5.1.1 User unknown"
FULL = "Action: failed\nStatus: 5.2.2\nDiagnostic-Code: smtp; 552 5.2.2 Mailbox full"
OURS = "Action: failed\nStatus: 5.1.8\nDiagnostic-Code: smtp; Sender rejected: domain not found"


@pytest.fixture
def returned(desk):
    desk.set(digest__bounce_address="bounces@example.org")
    desk.subscribe("user id,forums\n2,1")
    desk.post("News")
    desk.send()
    genuine = Signer(desk.project.db).return_address("bounces@example.org", 1, 1)

    def mail(words, to=genuine, subject="Undelivered Mail"):
        return f"From: mailer-daemon@example.net\nTo: {to}\nSubject: {subject}\n\n{words}".encode()

    return mail


@pytest.mark.parametrize(
    ("words", "options", "stops"),
    [
        (DEAD, {}, True),
        ("Feedback-Type: abuse", {}, True),
        (FULL, {}, False),
        (OURS, {}, False),
        ("No such user here until May.", {"subject": "Out of office"}, False),
        (DEAD, {"to": f"bounces+1-1-{'0' * 20}@example.org"}, False),
    ],
)
def test_which_piped_mail_stops_a_readers_digest(desk, returned, words, options, stops):
    assert desk.command("ingest", stdin=returned(words, **options)).returncode == 0
    drain_spool(desk.project, partial(bounces.take, desk.project))
    assert bool(desk.items("mail")) is ("to" in options)  # a forgery is any stranger's mail
    assert desk.readers()[0].bounced is stops


def test_only_failures_on_many_separate_days_count(desk, returned, monkeypatch):
    for number in range(20):
        bounces.take(desk.project, returned(FULL, subject=f"Undelivered {number}"))
    assert not desk.readers()[0].bounced
    for days in range(1, bounces.FAILING_DAYS):
        monkeypatch.setattr(bounces, "now", lambda days=days: now() + timedelta(days=days))
        bounces.take(desk.project, returned(FULL, subject=f"Undelivered on day {days}"))
    assert desk.readers()[0].bounced


def test_a_bounce_from_imap_is_kept_and_can_be_undone(desk, returned, imap_server):
    account = imap_server.account()
    desk.add_connection("returns", account.uri())
    desk.set(digest__bounce_connection="returns")
    account.deliver(returned(DEAD))
    bounces.read_folder(desk.project)
    desk.post("More", on=1)
    assert desk.send(1) == {}
    assert "User unknown" in desk.command("subscribers", "show", "reader2@example.org").stdout
    desk.command("subscribers", "resume", "reader2@example.org")
    account.renumber()
    bounces.read_folder(desk.project)  # the same mail again
    assert set(desk.send(1)) == {"reader2"}


def through_a_hosted_relay(desk, relay, count=1):
    desk.subscribe("email,forums\n" + "".join(f"r{n}@example.org,1\n" for n in range(count)))
    desk.post("News")
    desk.relay_through(relay.uri)
    desk.send()
    return [raw.partition(b"\r\n\r\n")[0].decode() for _, raw in relay.taken]


def report(quoted, sender="mailer-daemon@example.net", cte="7bit"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, "digest@example.org", "Undeliverable"
    mail.set_content(DEAD)
    mail.add_attachment(quoted, "rfc822-headers", cte=cte)
    return bytes(mail)


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("kept", ["Message-ID", "List-Unsubscribe:"])
def test_a_bounce_is_known_by_what_it_quotes_of_our_mail(desk, relay, kept, cte):
    (head,) = through_a_hosted_relay(desk, relay)
    (quoted,) = (line for line in head.splitlines() if line.startswith(kept))
    forged = re.sub(r"[0-9a-f]{20}(?=[@>])", "0" * 20, quoted)
    assert not bounces.take(desk.project, report(forged, cte=cte))
    assert bounces.take(desk.project, report(quoted, "r0@example.org", cte))  # a person's reply
    assert not desk.readers()[0].bounced
    assert bounces.take(desk.project, report(quoted, cte=cte))
    assert desk.readers()[0].bounced


@pytest.mark.parametrize(("returned", "stopped"), [(3, 3), (9, 0)])
def test_when_most_of_an_edition_comes_back_nobody_is_cut_off(
    either_desk, relay, returned, stopped
):
    for head in through_a_hosted_relay(either_desk, relay, 10)[:returned]:
        bounces.take(either_desk.project, report(head, cte="8bit"))
    assert sum(reader.bounced for reader in either_desk.readers()) == stopped
    assert ("9 refused" in either_desk.command("status").stdout) == (not stopped)


@pytest.mark.parametrize("dead", [0, 2])
def test_complaints_are_reported_but_not_as_bounces_that_can_be_undone(desk, returned, dead):
    desk.subscribe("email,forums\n" + "".join(f"g{n}@example.org,1\n" for n in range(11)))
    desk.post("More news", on=1, topic=2)
    desk.send(1)
    for number, reader in enumerate(desk.readers()[:4]):
        to = Signer(desk.project.db).return_address("bounces@example.org", reader.id, 2)
        assert bounces.take(desk.project, returned(FULL, to))
        last = DEAD if number < dead else "Feedback-Type: abuse"
        assert bounces.take(desk.project, returned(last, to))
    status = desk.command("status").stdout
    assert f"reported as spam by {4 - dead} readers" in status
    assert re.findall(r"bounced for (\d+) .*undo-bounces", status) == (["2"] if dead else [])


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("550 No user found", "dead"),
        ("550 Could not find the recipient", "dead"),
        ("550 Non-existent mailbox", "dead"),
        ("451 No user found, try later", "soft"),
        ("550 Sender verify failed: no user found", "soft"),
    ],
)
def test_other_words_for_an_unknown_user(reply, verdict):
    assert verdicts.of_reply(reply) == verdict
