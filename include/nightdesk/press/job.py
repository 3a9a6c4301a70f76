"""Press clippings as a job for the fan-out, and what makes its items fall due."""

import hashlib
import logging
from datetime import UTC, datetime

from nightdesk.clock import now
from nightdesk.outcomes import State
from nightdesk.parsing import registry
from nightdesk.pipeline import Job, Stage, attempt
from nightdesk.press import intake, register, spool
from nightdesk.press.fetch import Fetch
from nightdesk.press.mailbox import Mailbox
from nightdesk.press.match import Match, topic_file
from nightdesk.press.matching.topic import BUNDLED_TOPIC
from nightdesk.press.parse import Parse
from nightdesk.press.publish import Publish
from nightdesk.project import Project
from nightdesk.store import claims, items, marks
from nightdesk.store.items import table

log = logging.getLogger(__name__)

KINDS = ("mail", "link")
_RULES = "press rules"


def read_mails(project: Project, run: str) -> None:
    """One at a time, so that if a mail kills the task, the next try passes over it."""
    read = intake.mail_reader(project)
    while True:
        with project.db.write() as tx:
            claimed = claims.claim_due(tx, project.actor, "mail", run, limit=1)
        if not claimed:
            return
        attempt(project, read, claimed[0])


def backfill(project: Project, start: datetime, end: datetime) -> None:
    """Have the mail of that time read again, from the mailbox and from our own copies."""
    if project.settings.mail.connection:
        Mailbox(project).backfill(start, end)
    stored = table.c.kind == "mail", table.c.original.is_not(None), table.c.due_at.is_(None)
    with project.db.write() as tx:
        for mail in items.where(tx, *stored, table.c.arrived_at >= start, table.c.arrived_at < end):
            again = "A backfill reads it again."
            items.reopen(tx, project.actor, mail, "read", again, archival=True, announced_at=now())


def drain_spool(project: Project) -> None:
    for path in spool.waiting(project.spool):
        arrived = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        mail = intake.take_whole_mail(project, path.read_bytes(), arrived_at=min(arrived, now()))
        path.unlink()
        if mail:
            log.info("%s, from %s: %s", mail, mail.label, mail.reason)


def reconsider_held(project: Project) -> None:
    """Send held items through again if a parser, rule or setting has changed since their turn."""
    topic = topic_file(project) or BUNDLED_TOPIC
    with project.db.read() as connection:
        parts = (
            registry.fingerprint(project.home),
            topic.read_bytes() if topic.is_file() else None,
            marks.get(connection, register.CHANGED),
            project.settings.mail.model_dump(),
        )
        rules = marks.get(connection, _RULES)
    fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()
    if not rules or rules["fingerprint"] != fingerprint:
        rules = {"fingerprint": fingerprint, "seen": now().isoformat()}
        with project.db.write() as tx:
            marks.keep(tx, _RULES, rules)
    # Compared by time, so that an item which was on its way during the change is caught too.
    outdated = (
        table.c.state == State.HELD,
        table.c.kind.in_(KINDS),
        table.c.stage != "fetch",  # there is no page to read again
        table.c.claimed_by.is_(None),
        table.c.claimed_at < datetime.fromisoformat(rules["seen"]),
    )
    with project.db.write() as tx:
        for item in items.where(tx, *outdated):
            stage = "read" if item.kind == "mail" else "parse"
            items.reopen(tx, project.actor, item, stage, "The parsers or rules have changed.")


JOB = Job(
    kind="link",
    stages={
        "fetch": Stage(Fetch, threads=32),
        "parse": Stage(Parse),
        "match": Stage(Match),
        "publish": Stage(Publish, threads=4),
    },
    gather=read_mails,
    backfill=backfill,
)
