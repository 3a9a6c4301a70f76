"""Hostile mails, and a good one after each."""

import os
import subprocess

from nightdesk.press import intake, job
from tests.hostile.cap import capped
from tests.newsroom import NIGHTDESK, Newsroom, alert, mail, story

LINE = b"x" * 98 + b"\r\n"


def huge(part="body"):
    """100 MB, from a listed sender."""
    head, _, body = bytes(mail("Pictures attached")).partition(b"\n\n")
    if part == "body":
        return head + b"\n\n" + LINE * 1_000_000
    return head + b"\n" + (b"X-Filler: " + LINE[10:]) * 1_000_000 + b"\n" + body


def pipe(home, bad, good):
    with Newsroom(home) as desk, bad.open("rb") as stdin:
        done = subprocess.run([NIGHTDESK, "ingest"], stdin=stdin, capture_output=True, cwd=home)
        desk.command("ingest", stdin=good)
        job.drain_spool(desk.project)
        desk.run()
        return done, len(desk.items("mail")), desk.states()


def test_100_megabytes_by_pipe(tmp_path, web):
    (bad := tmp_path / "huge.eml").write_bytes(huge())
    done, mails, states = capped(pipe, tmp_path, bad, alert([story(1)], web))
    bad.unlink()
    assert (done.returncode, b"over 30 MB" in done.stderr) == (os.EX_TEMPFAIL, True)
    assert (mails, states) == (1, ["published"])


def collect(home, uri):
    with Newsroom(home) as desk:
        desk.connect("mail", uri)
        intake.mailbox(desk.project).collect()
        desk.run()
        return desk.items("mail"), desk.states()


def test_100_megabytes_by_imap(tmp_path, web, imap_server):
    account = imap_server.account()
    for part in ("body", "headers"):
        account.put_in_maildir(huge(part))
    account.deliver(alert([story(1)], web))
    (*bad, _), states = capped(collect, tmp_path, account.uri())
    assert [(m.state, m.original, "over 30 MB" in m.reason) for m in bad] == [
        ("held", None, True)
    ] * 2
    assert states == ["published"]


def receive(home, *mails):
    with Newsroom(home) as desk:
        for raw in mails:
            desk.receive(raw)
        desk.run()
        return desk.items("mail"), desk.states()


def test_mails_that_are_within_the_size_limit(tmp_path, web):
    head = bytes(mail()).rstrip() + b"\n\n"
    tags = head.replace(b"text/plain", b"text/html") + b"<p>a" * 2_000_000
    nested = head.replace(b"text/plain", b"message/rfc822") * 2000
    (*bad, _), states = capped(receive, tmp_path, tags, nested, alert([story(1)], web))
    for each, why in zip(bad, ("too much markup", "nested too deeply"), strict=True):
        assert (each.state, why in each.reason) == ("held", True)
    assert states == ["published"]
