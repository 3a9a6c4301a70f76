"""Subscribers who are members of a board, as the board has them at this moment."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from nightdesk.digest.readers import Reader, clean_address, traces
from nightdesk.digest.signing import Signer
from nightdesk.digest.sources import Source
from nightdesk.store.database import Database
from nightdesk.store.tables import erased, readers


def ids_on(board: str, some: Sequence[Reader]) -> list[int]:
    return [reader.member_id for reader in some if reader.board == board and reader.member_id]


def at_address(sources: dict[str, Source], address: str) -> list[tuple[str, int]]:
    """The board and id of each member in good standing who has this address."""
    found = []
    for board, source in sources.items():
        if source.has("members_at"):
            ids = [row.id for row in source.ask("members_at", address=address)]
            found += [
                (board, member)
                for member, theirs, _, barred in sorted(source.ask_about("members", ids))
                # A collation may take josé@ for jose@, which is someone else.
                if not barred and clean_address(theirs) == address
            ]
    return found


def look_up(
    db: Database, sources: dict[str, Source], some: Sequence[Reader]
) -> list[tuple[Reader, str]]:
    """Each reader with their current address and name, and any reason to send them nothing."""
    members = {
        (board, member): (clean_address(address), source.plain(name), barred)
        for board, source in sources.items()
        for member, address, name, barred in source.ask_about("members", ids_on(board, some))
    }
    found, moved = {}, []
    for reader in some:
        if not (reader.board and reader.member_id):
            found[reader.id] = reader, ""
        elif not (member := members.get((reader.board, reader.member_id))):
            found[reader.id] = reader, "No longer on the board"
        elif member[2] or not member[0]:
            found[reader.id] = (
                reader,
                f"{member[2] or 'no usable address'} on the board".capitalize(),
            )
        else:
            # A new address has not bounced.
            bounced = reader.bounced and reader.address in (None, member[0])
            current = reader._replace(
                address=member[0], name=reader.name or member[1], bounced=bounced
            )
            found[reader.id] = current, ""
            if current.address != reader.address:
                moved.append(current)
    if moved:
        found |= _move(db, moved)
    return list(found.values())


def _move(db: Database, moved: list[Reader]) -> dict[int, tuple[Reader, str]]:
    """Store the new addresses. Returns the readers who cannot have theirs, and why."""
    signer = Signer(db)
    holders = select(readers.c.address, readers.c.id).where(
        readers.c.address.in_([reader.address for reader in moved])
    )
    barred = {}
    with db.write() as tx:
        owners = {row.address: row.id for row in tx.execute(holders)}
        gone = set(tx.scalars(select(erased.c.hash)))
        for reader in moved:
            if gone and traces(signer, reader) & gone:
                barred[reader.id] = reader, "Erased"
            elif owners.setdefault(reader.address, reader.id) != reader.id:
                barred[reader.id] = reader, "Another subscriber has the same address"
        rows = [
            {"key": reader.id, "address": reader.address, "bounced": reader.bounced}
            for reader in moved
            if reader.id not in barred
        ]
        if rows:
            tx.execute(readers.update().where(readers.c.id == bindparam("key")), rows)
    return barred
