"""Acting on returned mail and refusals."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from nightdesk.clock import now
from nightdesk.digest import readers, verdicts
from nightdesk.digest.ledger import FINAL
from nightdesk.digest.signing import Signer
from nightdesk.inbox.mailbox import Mailbox
from nightdesk.inbox.spool import MAX_MAIL_BYTES
from nightdesk.net.imap import Envelope
from nightdesk.project import Project
from nightdesk.store.database import insert
from nightdesk.store.tables import bounces, editions, ledger

log = logging.getLogger(__name__)

# Soft failures on this many separate days within the window stop a reader's mail.
FAILING_DAYS = 10
WINDOW = timedelta(days=30)


def take(project: Project, raw: bytes) -> bool:
    """False unless it carries the signed return address of a mail that we sent."""
    # A complaint goes to an address of its own, and has ours in the mail that it quotes.
    returned = Signer(project.db).returned(raw[:200_000].decode("latin-1"))
    if returned is None:
        return False
    sent = (
        select(editions.c.name)
        .join(ledger)
        .where(
            ledger.c.state.in_(FINAL),
            ledger.c.reader_id == returned[0],
            editions.c.id == returned[1],
        )
    )
    with project.db.read() as connection:
        edition = connection.scalar(sent)
    verdict, why = verdicts.of_mail(raw)
    log.info("Reader %s, edition %s: %s. %s", returned[0], edition, verdict, why)
    if edition and verdict != "ignore":
        _record(project, returned[0], verdict, why, raw)
    return True


def note_refusal(project: Project, reader_id: int, reply: str) -> None:
    """Any other refusal by our own relay is more likely our fault than the reader's."""
    if verdicts.of_reply(reply) == "dead":
        _record(project, reader_id, "dead", reply, f"{now()} reader {reader_id}: {reply}".encode())


def read_folder(project: Project) -> None:
    settings = project.settings.digest

    def take_one(envelope: Envelope, download: Callable[[], bytes], backfill: bool) -> bool:
        return envelope.size <= MAX_MAIL_BYTES and take(project, download())

    if settings.bounce_connection:
        Mailbox(
            project, "bounces", settings.bounce_connection, settings.bounce_folder, take_one
        ).collect()


def evidence(connection: Connection, reader_id: int) -> Sequence[Row[Any]]:
    return connection.execute(select(bounces).filter_by(reader_id=reader_id).order_by("at")).all()


def forgive(tx: Connection, reader_id: int) -> None:
    """The evidence stays, but no longer counts."""
    tx.execute(bounces.update().filter_by(reader_id=reader_id).values(forgiven=True))
    readers.change(tx, reader_id, bounced=False)


def _record(project: Project, reader_id: int, verdict: str, why: str, raw: bytes) -> None:
    row = {"reader_id": reader_id, "evidence": project.originals.keep(raw), "at": now()}
    with project.db.write() as tx:
        entry = insert(tx, bounces).values(**row, verdict=verdict, why=why, forgiven=False)
        if not tx.execute(entry.on_conflict_do_nothing().returning(bounces.c.at)).first():
            return  # read before, and perhaps forgiven since
        recent = (each.at for each in evidence(tx, reader_id) if not each.forgiven)
        days = {moment.date() for moment in recent if moment > now() - WINDOW}
        if verdict != "soft" or len(days) >= FAILING_DAYS:
            readers.change(tx, reader_id, bounced=True)
