"""What the digest should have done and has not, in words for a notice."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from nightdesk.clock import now
from nightdesk.digest.editions import ledger, schedule, snapshots, unfinished
from nightdesk.digest.editions.ledger import MailState
from nightdesk.digest.editions.snapshots import Edition
from nightdesk.project import Project
from nightdesk.store import health, tables
from nightdesk.store.tables import bounces, readers
from nightdesk.text import counted

# Finished editions are looked at while they are this recent, or among this many of the latest.
RECENT, LATEST = timedelta(days=3), 3
FEW = 3  # so many deferred or bounced readers need no notice
SENDING = "sending"  # in the table `health`


class Shortfall(NamedTuple):
    name: str
    words: str
    progress: str = ""  # it changes for as long as mail is going out


def find(project: Project, connection: Connection) -> Iterator[Shortfall]:
    under_way, recent = unfinished.unfinished_editions(connection), _recent(connection)
    for edition in dict.fromkeys(under_way + recent):
        yield from _lacking(connection, edition, edition in under_way)
        yield from _many_stopped(connection, edition)
    if unsent := [e.name for e in recent if ledger.count(connection, e.id, MailState.OUTBOX)]:
        words = (
            f"No relay was set, so the mail of {', '.join(unsent)} is only in the outbox. To send "
            "an edition once there is a relay, trigger nightly_digest with its name."
        )
        yield Shortfall("outbox", words)
    for board, words in missed_boards(project, connection).items():
        yield Shortfall(f"missed board {board}", words)
    day = schedule.last_day(project.settings)
    waiting = ~readers.c.unsubscribed, readers.c.joined_at < schedule.last_send(project.settings)
    is_wanted = connection.scalar(select(readers.c.id).where(*waiting).limit(1))
    if is_wanted and not snapshots.find(connection, str(day)):
        words = f"No edition has been made for {day}. See the DAG nightly_digest."
        yield Shortfall("no edition", words)


def missed_boards(project: Project, connection: Connection) -> dict[str, str]:
    names = [board.name for board in project.settings.digest.boards]
    missed = select(tables.missed_boards).where(tables.missed_boards.c.board.in_(names))
    outlook = "Its posts go into the first edition that can read it."
    return {row.board: f"{row.why.rstrip('.')}. {outlook}" for row in connection.execute(missed)}


def commonest_reason(connection: Connection, edition_id: int, state: MailState) -> str:
    tally = ledger.tally(connection, edition_id)
    return next((detail for its_state, detail, _ in tally if its_state == state), "")


def _recent(connection: Connection) -> list[Edition]:
    table = tables.editions
    latest = select(table.c.id).where(table.c.chained).order_by(table.c.id.desc()).limit(LATEST)
    is_recent = table.c.id.in_(latest) | (table.c.cutoff > now() - RECENT)
    return snapshots.where(connection, table.c.chained, is_recent)


def _lacking(connection: Connection, edition: Edition, is_unfinished: bool) -> Iterator[Shortfall]:
    states = (MailState.FAILED, MailState.REFUSED, MailState.DEFERRED, MailState.UNKNOWN)
    counts = {state: ledger.count(connection, edition.id, state) for state in states}
    if counts[MailState.DEFERRED] <= FEW:
        del counts[MailState.DEFERRED]
    parts = [f"{count:,} {state}" for state, count in counts.items() if count]
    # Once it is finished, a reader with no entry is one who has come back since.
    if is_unfinished and snapshots.posts_of(connection, edition.id):
        joined = select(func.max(readers.c.id)).where(readers.c.joined_at < edition.cutoff)
        if count := ledger.count_unreached(connection, edition.id, connection.scalar(joined) or 0):
            parts.append(f"{count:,} not reached")
    if parts:
        state = max(counts, key=counts.__getitem__)
        sending = health.load(connection).get(SENDING)
        cause = commonest_reason(connection, edition.id, state) or (sending and sending.failure)
        words = f"The mail of the edition {edition.name}: {', '.join(parts)}."
        words += f" The cause: {cause.rstrip('.')}." if cause else ""
        if state == MailState.FAILED:
            words += " This counts as no reader's bounce, and sending is retried automatically."
        yield Shortfall(f"edition {edition.name}", words, progress=", ".join(parts))


def _many_stopped(connection: Connection, edition: Edition) -> Iterator[Shortfall]:
    came = select(bounces.c.reader_id).filter_by(edition_id=edition.id, forgiven=False)
    stopped = select(func.count()).where(readers.c.bounced, readers.c.id.in_(came))
    count = connection.scalar(stopped) or 0
    if count <= max(FEW, ledger.count(connection, edition.id, MailState.SENT) / 100):
        return
    complained = readers.c.id.in_(came.filter_by(verdict="complaint"))
    complaints = connection.scalar(stopped.where(complained)) or 0
    words = []
    if bounced := count - complaints:
        words.append(
            f"The edition {edition.name} bounced for {counted(bounced, 'reader')}, whose mail has "
            "stopped. If the fault was not theirs, undo that with "
            f"`nightdesk subscribers undo-bounces {edition.name}`."
        )
    if complaints:
        words.append(
            f"The edition {edition.name} was reported as spam by {counted(complaints, 'reader')}, "
            "whose mail has stopped."
        )
    yield Shortfall(f"bounces of {edition.name}", " ".join(words))
