"""Adding and updating subscribers from a list, so that one person is one subscriber."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from nightdesk.changes import Change, Review, unreviewed
from nightdesk.clock import now
from nightdesk.digest.signing import Signer
from nightdesk.digest.sources import ForumSource
from nightdesk.digest.subscribers import identities, journal, opt_outs, readers, unmailed
from nightdesk.digest.subscribers.exporting import cells_of
from nightdesk.digest.subscribers.forum_names import ForumNames
from nightdesk.digest.subscribers.readers import Reader
from nightdesk.progress import track
from nightdesk.project import Project
from nightdesk.sheets import Register, problem_at
from nightdesk.store import tables

Fields = dict[str, Any]  # some of a Reader's


class Entry(NamedTuple):
    place: str  # such as "row 3"
    fields: Fields | ValueError


def take(
    project: Project,
    sources: dict[str, ForumSource],
    entries: Sequence[Entry],
    review: Review = unreviewed,
) -> Register[Reader]:
    """Each entry updates the reader with its user id or address."""
    signer, problems = Signer(project.db), []
    sound = [entry.fields for entry in entries if isinstance(entry.fields, dict)]
    # The boards are asked first, since other writers wait for the transaction.
    twice = identities.complete(project.db, sources, sound)
    forums = project.db.query(ForumNames, sources)
    _share_stops(sound)
    with project.db.write() as tx:
        merged = [pair for pair in twice if identities.merge(tx, *pair)]
        changes = _Changes(tx, signer)
        for place, fields in track(entries, "Subscribers checked"):
            try:
                if isinstance(fields, ValueError):
                    raise fields
                changes.add(place, fields)
            except ValueError as problem:
                problems.append(problem_at(place, problem))
        merges = [
            _change(forums, guest, guest._replace(board=member.board, member_id=member.member_id))
            for guest, member in merged
        ]
        review([*merges, *(_change(forums, *pair) for pair in changes.pairs)], problems)
        changes.write(tx)
        stored = {key: reader for reader in readers.where(tx) for key in _keys(reader)}
    placed = {place: stored[_keys(reader)[0]] for place, reader in changes.found.items()}
    notes = unmailed.warnings(project.db, sources, placed)
    journal.try_to_write(project)
    if merged:
        notes.append(
            f"On the list as both a guest and a member, and now only once: {len(merged):,}."
        )
    counts = len(changes.new), len(changes.changed)
    return Register(list(placed.values()), problems, [], notes, *counts)


def _change(forums: ForumNames, old: Reader | None, new: Reader) -> Change:
    return Change((old or new).label, cells_of(old, forums) if old else None, cells_of(new, forums))


class _Changes:
    def __init__(self, tx: Connection, signer: Signer) -> None:
        self._signer = signer
        self._erased = set(tx.scalars(select(tables.erased.c.hash)))
        self._stopped = opt_outs.of_non_readers(tx)
        self._known = {key: reader for reader in readers.where(tx) for key in _keys(reader)}
        self._places: dict[object, str] = {}
        self.found: dict[str, Reader] = {}
        self.new: list[Fields] = []
        self.changed: list[Fields] = []
        self.pairs: list[tuple[Reader | None, Reader]] = []  # as each was, and is to be

    def add(self, place: str, fields: Fields) -> None:
        given = Reader(0, **fields)
        before = {
            self._known[key].id: self._known[key] for key in _keys(given) if key in self._known
        }
        keys = [*_keys(given), *before]
        if twin := next((self._places[key] for key in keys if key in self._places), None):
            raise ValueError(f"{twin} is the same person")
        if len(before) > 1:
            raise ValueError("its address belongs to another subscriber than its user id does")
        old = next(iter(before.values()), None)
        if (old and old.unsubscribed and not given.unsubscribed) or (
            self._erased and readers.traces(self._signer, given) & self._erased
        ):
            raise ValueError("an import cannot bring back someone who unsubscribed or was erased")
        self._places |= dict.fromkeys(keys, place)
        reader = self.found[place] = _updated(old, fields) if old else self._with_stops(given)
        self.pairs += [(old, reader)] if reader != old else []
        row = reader._asdict()
        del row["id"]
        if not old:
            self.new.append(row | {"joined_at": now()})
        elif reader != old:
            self.changed.append(row | {"key": reader.id})

    def write(self, tx: Connection) -> None:
        table = tables.readers
        if self.changed:
            tx.execute(table.update().where(table.c.id == bindparam("key")), self.changed)
        if self.new:
            tx.execute(table.insert(), self.new)

    def _with_stops(self, reader: Reader) -> Reader:
        """For someone whose mail had stopped before a restore lost them."""
        traces = readers.traces(self._signer, reader) if self._stopped else set()
        flags: Fields = {self._stopped[key]: True for key in traces if key in self._stopped}
        return reader._replace(**flags) if flags else reader


def _share_stops(rows: list[Fields]) -> None:
    """Someone who is listed twice gets no mail if either row says so."""
    stops: dict[object, dict[str, bool]] = {}
    for fields in rows:
        if flags := {flag: True for flag in readers.FLAGS if fields.get(flag)}:
            for key in _keys(Reader(0, **fields)):
                stops.setdefault(key, {}).update(flags)
    for fields in rows if stops else []:
        for key in _keys(Reader(0, **fields)):
            fields |= stops.get(key, {})


def _updated(old: Reader, fields: Fields) -> Reader:
    reader = old._replace(**fields)
    if old.address and old.member_id and reader.member_id == old.member_id:
        reader = reader._replace(address=old.address)  # only the board changes it
    # An old list does not know of later bounces. `subscribers resume` undoes one.
    if old.bounced and reader.address == old.address:
        reader = reader._replace(bounced=True)
    return reader


def _keys(reader: Reader) -> list[object]:
    member = (reader.board, reader.member_id) if reader.member_id else None
    return [key for key in (member, reader.address) if key]
