"""The register: the entities that clippings are filed under."""

import re
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from nightdesk.clock import now
from nightdesk.net.urls import as_domain
from nightdesk.sheets import Line, Register, read_table
from nightdesk.store import marks
from nightdesk.store.database import put
from nightdesk.store.tables import entities, filings
from nightdesk.text import one_line

CHANGED = "register changed"
HEADINGS = {
    "id": ["identifier", "code"],
    "name": ["entity", "entity name", "organisation", "organization", "organisation name"],
    "aliases": ["alias", "also known as", "aka", "other names", "alternative names"],
    "places": ["place", "town", "towns", "city", "area", "location", "locations"],
    "website": ["url", "site", "web", "web address"],
    "forum": [],
    "term": ["wordpress term", "wordpress", "category", "tag"],
}
LONGEST_NAME = 200  # WordPress's limit for a term


@dataclass(frozen=True)
class Entity:
    id: str
    name: str
    aliases: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    website: str = ""
    forum: str = ""
    term: str = ""


def read_file(path: Path, known: list[Entity]) -> Register[Entity]:
    """The file's entities and its bad rows. A row updates the `known` one with its id or name."""
    by_id = {entity.id.casefold(): entity for entity in known}
    table = read_table(path, HEADINGS, required=["name"])
    lines = table.lines
    uses = Counter(one_line(line.cells["name"]).casefold() for line in lines)
    numbered = {one_line(line.cells.get("id", "")).casefold() for line in lines}
    by_name: dict[str, list[Entity]] = {}
    for entity in known:
        if entity.id.casefold() not in numbered:  # else it belongs to the row with its id
            by_name.setdefault(entity.name.casefold(), []).append(entity)
    found: dict[str, tuple[int, Entity]] = {}
    problems = []
    for line in lines:
        try:
            fields = _fields(line)
            name = fields["name"].casefold()
            entity = _identify(fields, by_id, by_name.get(name, []), shared=uses[name] > 1)
            first, earlier = found.setdefault(entity.id.casefold(), (line.number, entity))
            if earlier != entity:
                raise ValueError(f"row {first} is the same entity. Give each an id of its own")
        except ValueError as problem:
            problems.append(f"Row {line.number}: {problem}.")
    return Register([entity for _, entity in found.values()], problems, table.ignored)


def _fields(line: Line) -> dict[str, Any]:
    if line.surplus:
        raise ValueError("it has more cells than the header. Separate aliases and places with |")
    fields: dict[str, Any] = {column: one_line(cell) for column, cell in line.cells.items()}
    if not re.search(r"\w", fields["name"]):
        raise ValueError("it has no name")
    if len(fields["name"]) > LONGEST_NAME:
        raise ValueError(f"its name is longer than {LONGEST_NAME} letters")
    for column in {"aliases", "places"} & set(fields):
        cell = line.cells[column]
        parts = re.split(r"[|;\n]" if re.search(r"[|;\n]", cell) else ",", cell)
        fields[column] = tuple(one_line(part) for part in parts if re.search(r"\w", part))
    if fields.get("website") and "." not in as_domain(fields["website"]):
        raise ValueError(f'"{fields["website"]}" is not a website')
    return fields


def _identify(
    fields: dict[str, Any], by_id: dict[str, Entity], namesakes: list[Entity], *, shared: bool
) -> Entity:
    given, places = fields.pop("id", ""), fields.get("places", ())
    if given or shared or len(namesakes) > 1:  # it may be the same name in another town
        namesakes = [
            e for e in namesakes if set(e.places) & set(places) or not (e.places and places)
        ]
    made = given or _slug(fields["name"], *(places if shared else ()))
    # An entity keeps the id that it first had, so its clippings stay with it.
    before = by_id.get(given.casefold()) or next(iter(namesakes), None)
    if before is None and not given and made in by_id and not shared:
        before = by_id[made]  # the same name, with other punctuation
    return replace(before, **fields) if before else Entity(made, **fields)


def _slug(*words: str) -> str:
    return re.sub(r"[\W_]+", "-", " ".join(words).casefold()).strip("-")


def load(connection: Connection) -> list[Entity]:
    return [_entity(row) for row in connection.execute(select(entities).order_by(entities.c.id))]


def save(tx: Connection, changed: list[Entity]) -> None:
    if changed:
        put(tx, entities, *map(asdict, changed))
        marks.keep(tx, CHANGED, now().isoformat())


def file_under(tx: Connection, item_id: int, entity_ids: list[str]) -> None:
    tx.execute(filings.delete().where(filings.c.item_id == item_id))
    rows = ({"item_id": item_id, "entity_id": e, "rank": n} for n, e in enumerate(entity_ids))
    put(tx, filings, *rows)


def filed_under(connection: Connection, item_id: int) -> list[Entity]:
    query = select(entities).join(filings).where(filings.c.item_id == item_id)
    return [_entity(row) for row in connection.execute(query.order_by(filings.c.rank))]


def _entity(row: Row[Any]) -> Entity:
    fields: dict[str, Any] = {"aliases": tuple(row.aliases), "places": tuple(row.places)}
    return Entity(**row._asdict() | fields)
