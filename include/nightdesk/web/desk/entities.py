"""The register of entities."""

from urllib.parse import quote

from fastapi import APIRouter, Response

from nightdesk.outcomes import BadInput
from nightdesk.press import register
from nightdesk.press.register import Entity
from nightdesk.store import posts, tables
from nightdesk.text import counted
from nightdesk.web.desk.host import FOR_LINKS
from nightdesk.web.desk.staleness import require_as_seen
from nightdesk.web.desk.visit import PAGE, Desk, Number, Texts, Words, found, total

router = APIRouter()


@router.get("/entities")
def listed(visit: Desk, q: Words = "", skip: Number = 0) -> Response:
    rows = visit.project.db.query(register.search, q)
    return visit.page(
        "entities.html",
        rows=rows[skip : skip + PAGE],
        q=q,
        further=skip + PAGE if len(rows) > skip + PAGE else 0,
        total=total(len(rows), visit.count(tables.entities), "entity", "entities"),
    )


@router.get("/entity-names")
def names(visit: Desk, q: Words = "") -> list[dict[str, str]]:
    """For the box in which an editor picks one."""
    return [
        {"id": row.id, "name": row.name, "places": ", ".join(row.places)}
        for row in visit.project.db.query(register.search, q)[:12]
    ]


@router.get("/entity")
def form(visit: Desk, id: Words = "", name: Words = "") -> Response:
    with visit.read() as connection:
        entity = found(register.get(connection, id)) if id else Entity("", name)
        return visit.page("entity.html", entity=entity, forums=posts.all_forums(connection))


@router.post("/entity")
def save(visit: Desk, form: Texts, id: Words = "", seen: Words = "") -> Response:
    cells = {column: form.get(column, "") for column in register.HEADINGS if column != "id"}
    # One to a line. The last line break keeps a comma inside a lone name from splitting it.
    cells |= {column: f"{cells[column]}\n" for column in register.LISTS}
    with visit.project.db.write() as tx:
        before = found(register.get(tx, id)) if id else None
        if before:
            require_as_seen(before, seen)
        try:
            entity = register.from_form(tx, cells, before)
        except ValueError as problem:
            raise BadInput(f"It was not saved: {problem}.") from None
        register.save(tx, [entity])
        register.make_forums(visit.project, tx, [entity], {id: before} if before else {})
    news = f"Saved {entity.name}. Any held clippings that this settles go on by themselves."
    return visit.done(news, f"entity?id={quote(entity.id, safe='')}", needs=FOR_LINKS)


@router.post("/entity/remove")
def remove(visit: Desk, id: Words = "", seen: Words = "") -> Response:
    mentions = counted(visit.count(tables.mentions, tables.mentions.c.entity_id == id), "mention")
    with visit.project.db.write() as tx:
        require_as_seen(entity := found(register.get(tx, id)), seen)
        register.remove(tx, visit.project.actor, entity)
        loss = f"Its aliases and rules go with it, and the reports lose its {mentions}."
        visit.confirm(f"Remove {entity.name}?", "Remove", f"{loss} This cannot be undone.")
    return visit.done(f"Removed {entity.name}.", "entities")
