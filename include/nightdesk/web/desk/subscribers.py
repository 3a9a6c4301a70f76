"""Those who get the digest. These pages are for editors alone."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from sqlalchemy import Connection, or_, select

from nightdesk.digest import bounces
from nightdesk.digest.sources import all_forums, open_sources
from nightdesk.digest.subscribers import choices, erasure, readers, subscriptions
from nightdesk.digest.subscribers.readers import Reader
from nightdesk.outcomes import BadInput, Fault
from nightdesk.sheets import Line, Table
from nightdesk.store import queries, tables
from nightdesk.store.searching import has_words
from nightdesk.text import whole_line
from nightdesk.web.desk.staleness import require_as_seen
from nightdesk.web.desk.visit import (
    PAGE,
    Desk,
    DeskVisit,
    Field,
    Flag,
    Id,
    Number,
    Words,
    editors_only,
    found,
    total,
)

Forums = Annotated[list[str], Form(default_factory=list)]

router = APIRouter(dependencies=[Depends(editors_only)])
table = tables.readers


@router.get("/subscribers")
def listed(visit: Desk, q: Words = "", only: Words = "", after: Number = 0) -> Response:
    is_named = or_(table.c.address.is_not(None), table.c.member_id.is_not(None))
    tests = [is_named, has_words(q, table.c.address, table.c.name)]
    if only in readers.FLAGS:
        tests.append(table.c[only])
    rows = visit.project.db.query(readers.where, *tests, table.c.id > after, limit=PAGE + 1)
    further = rows[PAGE - 1].id if len(rows) > PAGE else 0
    count = total(visit.count(table, *tests), visit.count(table, is_named), "subscriber")
    shown = {"rows": rows[:PAGE], "further": further, "total": count}
    return visit.page("subscribers.html", q=q, only=only, **shown)


@router.get("/subscribers/{reader_id}")
def form(visit: Desk, reader_id: Id) -> Response:
    """Number 0 is a new one."""
    reader = _reader(visit, reader_id) if reader_id else Reader(0)
    try:
        sources = open_sources(visit.project)
        forums, trouble = choices.every(sources), ""
        for forum in all_forums(sources).values():
            forums[forum.key] += " (never sent)" * (forum.locked or forum.excluded)
    except Fault as fault:  # the rest of the page needs no board
        forums, trouble = {}, str(fault)
    with visit.read() as connection:
        return visit.page(
            "subscriber.html",
            reader=reader,
            forums=forums,
            trouble=trouble,
            frequencies=readers.FREQUENCIES,
            mails=queries.run(connection, "mails_of_reader", reader=reader.id, most=10),
            bounces=bounces.evidence(connection, reader.id),
            latest_bounce=_latest_bounce(connection, reader.id),
        )


@router.post("/subscribers/{reader_id}")
def save(
    visit: Desk,
    reader_id: Id,
    forums: Forums,
    seen: Words = "",
    address: Field = "",
    name: Field = "",
    html: Flag = False,
    frequency: Field = "daily",
    suspended: Flag = False,
) -> Response:
    known = choices.every(open_sources(visit.project))
    if unknown := set(forums) - set(known):
        raise BadInput(f"There is no forum {min(unknown)}.")
    if frequency not in readers.FREQUENCIES:
        raise BadInput(f"How often must be one of: {', '.join(readers.FREQUENCIES)}.")
    name = whole_line(name, readers.LONGEST_NAME, "A name")
    reader = _reader(visit, reader_id) if reader_id else _add(visit, address)
    # Their own order is kept, since the digest follows it.
    chosen = [key for key in dict.fromkeys([*reader.forums, *forums]) if key in forums]
    mail = {"html": html, "frequency": frequency, "suspended": suspended}
    with visit.project.db.write() as tx:
        if reader_id:
            require_as_seen(readers.where(tx, table.c.id == reader.id)[0], seen)
        readers.change(tx, reader.id, name=name, forums=chosen, **mail)
    return visit.done("Saved.", f"subscribers/{reader.id}")


@router.post("/subscribers/{reader_id}/forgive")
def forgive(visit: Desk, reader_id: Id, back: Field = "", seen: Words = "") -> Response:
    reader = _reader(visit, reader_id)
    with visit.project.db.write() as tx:
        require_as_seen(_latest_bounce(tx, reader.id), seen)
        if not reader.bounced:
            raise BadInput(f"No bounce stops the mail of {reader.label}.")
        readers.forgive_bounces(tx, reader.id)
    news, stop = f"Undid the bounces of {reader.label}.", reader._replace(bounced=False).why_stopped
    news += f" They still get no mail ({stop})." if stop else ""
    return visit.done(news, back or f"subscribers/{reader.id}", in_part=bool(stop))


def _latest_bounce(connection: Connection, reader_id: int) -> datetime | None:
    return max((each.at for each in bounces.evidence(connection, reader_id)), default=None)


@router.post("/subscribers/{reader_id}/erase")
def erase(visit: Desk, reader_id: Id, sure: Flag = False, seen: Words = "") -> Response:
    if not sure:
        raise BadInput("Tick the box first. Erasing cannot be undone.")
    require_as_seen(reader := _reader(visit, reader_id), seen)
    erasure.erase(visit.project, reader)
    return visit.done("Erased. No import can bring them back.", "subscribers")


@router.get("/bounces")
def bounced(visit: Desk, skip: Number = 0) -> Response:
    """The latest evidence against each reader whose mail has stopped."""
    evidence = tables.bounces.alias()
    latest = (
        select(evidence).where(evidence.c.reader_id == table.c.id).order_by(evidence.c.at.desc())
    )
    at, why, verdict = (
        latest.with_only_columns(evidence.c[name]).limit(1).scalar_subquery().label(name)
        for name in ("at", "why", "verdict")
    )
    query = select(table.c.id, table.c.address, at, why, verdict).where(table.c.bounced)
    newest = query.order_by(at.desc().nulls_last(), table.c.id)
    rows = visit.project.db.rows(newest.offset(skip).limit(PAGE + 1))
    further = skip + PAGE if len(rows) > PAGE else 0
    count = visit.count(table, table.c.bounced)
    return visit.page("bounces.html", rows=rows[:PAGE], further=further, total=count)


def _reader(visit: DeskVisit, reader_id: int) -> Reader:
    known = visit.project.db.query(readers.where, table.c.id == reader_id)
    return found(next((each for each in known if each.address or each.member_id), None))


def _add(visit: DeskVisit, address: str) -> Reader:
    """As an import of one row, whose rules protect those who left."""
    if visit.project.db.query(readers.at_address, address):
        raise BadInput(f"{address} is on the list already.")
    row = Table([Line(1, {"address": address}, surplus=False)], [])
    added = subscriptions.import_table(visit.project, row)
    if added.problems:
        raise BadInput(f"It was not saved: {added.problems[0].removeprefix('Row 1: ')}")
    return visit.project.db.query(readers.require, added.entries[0].address or "")
