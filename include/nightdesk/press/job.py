"""Press clippings as a job for the fan-out, and what makes its items fall due."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nightdesk.clock import now
from nightdesk.inbox import held, spool
from nightdesk.outcomes import BadInput, State, explain
from nightdesk.pipeline.runner import Job, Stage, attempt
from nightdesk.press import intake, rules, site_rules
from nightdesk.press.fetch import Fetch
from nightdesk.press.match import Match
from nightdesk.press.parse import Parse
from nightdesk.press.publish import Publish, post_ids
from nightdesk.project import Project
from nightdesk.store import claims, items
from nightdesk.store.items import Item, table


def read_mails(project: Project, run: str) -> None:
    """One at a time, so that if a mail kills the task, the next try passes over it."""
    read = intake.mail_reader(project)
    while claimed := project.db.apply(claims.claim_due, project.actor, "mail", run, limit=1):
        attempt(project, read, claimed[0])


def backfill(project: Project, start: datetime, end: datetime, params: dict[str, Any]) -> None:
    """Have the mail of that time read again, from the mailbox and from our own copies."""
    if project.settings.mail.connection:
        intake.mailbox(project).backfill(start, end)
    stored = table.c.kind == "mail", table.c.original.is_not(None), table.c.due_at.is_(None)
    with project.db.write() as tx:
        for mail in items.where(tx, *stored, table.c.arrived_at >= start, table.c.arrived_at < end):
            again = "A backfill reads it again."
            items.reopen(tx, project.actor, mail, "read", again, archival=True, announced_at=now())
            failed = table.c.state == State.FAILED, table.c.claimed_by.is_(None)
            for link in items.where(tx, table.c.parent_id == mail.id, *failed):
                again = "A backfill tries it again."
                items.reopen(tx, project.actor, link, link.stage, again, announced_at=now())


def drain_spool(project: Project, is_anothers: Callable[[bytes], bool] = lambda _: False) -> None:
    """Each mail goes first to `is_anothers`, which returns True if another job has taken it."""
    stuck = {item.key: item for item in held.under(project, "spool ")}
    for path in spool.waiting(project.spool, spool.HELD) + spool.waiting(project.spool):
        key = f"spool {path.stem}"
        before = stuck.pop(key, None)
        if failure := _take_spooled(project, path, is_anothers):
            aside = path.with_suffix(spool.HELD)  # under its old name it would wake the sensor
            held.hold(project, key, str(aside), failure)
            path.rename(aside)
            continue
        if before:
            held.taken(project, before)
        path.unlink()
    for item in stuck.values():
        held.gone(project, item)


def _take_spooled(project: Project, path: Path, is_anothers: Callable[[bytes], bool]) -> str:
    """Why it could not be taken, if so."""
    try:
        arrived = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        raw = spool.read(path)
    except (OSError, BadInput) as error:
        return explain(error)
    try:
        if not is_anothers(raw):
            intake.take_whole_mail(project, raw, arrived_at=min(arrived, now()))
    except held.NOT_THE_MAILS_FAULT:
        raise
    except Exception as error:
        return explain(error)
    return ""


def _rules(project: Project) -> object:
    try:
        matching = rules.version(project)
    except BadInput as error:  # the match stage reports it, and the watcher must go on
        matching = str(error)
    return matching, project.settings.mail.model_dump(), project.db.query(site_rules.changes)


def _stays_held(project: Project) -> Callable[[Item], str | None]:
    sites = project.db.query(site_rules.changes)
    try:
        match = Match(project)
    except BadInput:
        match = None

    def reason(item: Item) -> str | None:
        if site_rules.is_outdated(item, sites):
            return None
        if match is None:
            return item.reason
        if item.stage == "match":
            return match.still_holds(item)
        return item.reason if item.stage == "parse" else None

    return reason


JOB = Job(
    kind="link",
    stages={
        "fetch": Stage(Fetch, threads=64),
        "parse": Stage(Parse),
        "match": Stage(Match),
        "publish": Stage(Publish),
    },
    gather=read_mails,
    parent_kind="mail",
    rules=_rules,
    stays_held=_stays_held,
    backfill=backfill,
    posts_of=post_ids,
)
