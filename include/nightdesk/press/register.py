"""The register: the entities that clippings are filed under."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from sqlalchemy import BindParameter, Connection, Row, bindparam, select, union

from nightdesk.changes import Change, Review, unreviewed
from nightdesk.clock import now
from nightdesk.net.urls import as_domain
from nightdesk.outcomes import BadInput
from nightdesk.project import Project
from nightdesk.sheets import YES_OR_NO, Line, Register, read_table, split_list
from nightdesk.store import items, posts
from nightdesk.store.database import put
from nightdesk.store.tables import coverage, entities, filings, mentions
from nightdesk.store.values import Value
from nightdesk.text import fold, listed, one_line, search_words, whole_line

CHANGED = Value("register changed", str)
HEADINGS = {
    "id": ["identifier", "code"],
    "name": ["entity", "entity name", "organisation", "organization", "organisation name"],
    "aliases": ["alias", "also known as", "aka", "other names", "alternative names"],
    "places": ["place", "town", "towns", "city", "area", "location", "locations"],
    "website": ["url", "site", "web", "web address"],
    "forum": [],
    "term": ["wordpress term", "wordpress", "category", "tag"],
    "kind": [],
    "group": [],
    "requires": ["required words", "must have", "must include"],
    "excludes": ["excluded words", "must not have", "must not include"],
    "post_mentions": ["post mentions"],
}
LISTS = ("aliases", "places", "requires", "excludes")
_ORGANISATIONS = "organisation organization org company business brand product charity"
# For the columns that hold a choice, what each word in a cell means.
_CHOICES: dict[str, dict[str, Any]] = {
    "kind": dict.fromkeys(["", *_ORGANISATIONS.split()], "organisation")
    | dict.fromkeys(["person", "people", "individual"], "person"),
    "post_mentions": YES_OR_NO,
}
_EXPECTED = {"kind": "person or organisation", "post_mentions": "yes or no"}
LONGEST_NAME = 200  # WordPress's limit for a term
_ITEM: BindParameter[int] = bindparam("item")
_FILED = select(entities).join(filings).where(filings.c.item_id == _ITEM).order_by(filings.c.rank)
_UNFILE, _UNMENTION = (table.delete().filter_by(item_id=_ITEM) for table in (filings, mentions))
_MENTIONED = select(entities).join(mentions).where(mentions.c.item_id == _ITEM).order_by("name")


@dataclass(frozen=True)
class Entity:
    id: str
    name: str
    aliases: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    website: str = ""
    forum: str = ""
    term: str = ""
    kind: str = "organisation"  # or "person"
    group: str = ""  # for reports
    requires: tuple[str, ...] = ()  # an article must have one of these for its name to count
    excludes: tuple[str, ...] = ()  # and none of these
    post_mentions: bool = False


def read_file(path: Path, known: list[Entity]) -> Register[Entity]:
    """The file's entities and its bad rows. A row updates the `known` one with its id or name."""
    by_id = {entity.id.casefold(): entity for entity in known}
    table = read_table(path, HEADINGS, required=["name"])
    lines = table.lines
    uses = Counter(one_line(line.cells["name"]).casefold() for line in lines)
    numbered = {_id(line).casefold() for line in lines}
    by_name: dict[str, list[Entity]] = {}
    for entity in known:
        if entity.id.casefold() not in numbered:  # else it belongs to the row with its id
            by_name.setdefault(entity.name.casefold(), []).append(entity)
    found: dict[str, tuple[str, Entity]] = {}
    problems = []
    for line in lines:
        try:
            fields = _fields(line)
            name = fields["name"].casefold()
            entity = _identify(fields, by_id, by_name.get(name, []), shared=uses[name] > 1)
            first, earlier = found.setdefault(entity.id.casefold(), (line.place, entity))
            if earlier != entity:
                raise ValueError(f"{first} is the same entity. Give each an id of its own")
        except ValueError as problem:
            problems.append(line.problem(problem))
    return Register([entity for _, entity in found.values()], problems, table.ignored, table.notes)


def import_file(project: Project, path: Path, review: Review = unreviewed) -> Register[Entity]:
    known = {entity.id: entity for entity in project.db.query(load)}
    found = read_file(path, list(known.values()))
    changed = [entity for entity in found.entries if known.get(entity.id) != entity]
    changes = [_change(known.get(entity.id), entity) for entity in changed]
    review(changes, found.problems)
    with project.db.write() as tx:
        save(tx, changed)
        make_forums(project, tx, found.entries, known)
    return found.with_counts(changes)


def _change(before: Entity | None, after: Entity) -> Change:
    return Change((before or after).name, cells_of(before) if before else None, cells_of(after))


def cells_of(entity: Entity) -> dict[str, str]:
    """Under HEADINGS, as they can be read again."""
    cells = {column: getattr(entity, column) for column in HEADINGS}
    for column in LISTS:
        # Without a bar, the comma in a lone name would split it.
        cells[column] = " | ".join(parts := cells[column]) + " |" * (
            len(parts) == 1 and "," in parts[0]
        )
    return cells | {"post_mentions": "yes" if entity.post_mentions else "no"}


def make_forums(
    project: Project, tx: Connection, some: list[Entity], before: dict[str, Entity]
) -> None:
    usual = project.settings.press.forum
    earlier = (before.get(entity.id, entity).forum or usual for entity in some)
    posts.make_forums(tx, (entity.forum or usual for entity in some), earlier)


def from_form(connection: Connection, cells: dict[str, str], before: Entity | None) -> Entity:
    """Raises ValueError. A namesake in another place is a new entity, with the place in its id."""
    entity = replace(before or Entity("", ""), **_fields(Line(0, cells, surplus=False)))
    others = [each for each in load(connection) if each.id != entity.id]
    # Two that an import has told apart by their ids can still be edited.
    for other in (each for each in others if not (before and _are_alike(before, each))):
        if _are_alike(entity, other):
            raise ValueError(f"the register has {other.name} already")
    if before:
        return entity
    taken, slug = {each.id.casefold() for each in others}, _slug(entity.name)
    ids = chain([slug, _slug(slug, *entity.places)], (f"{slug}-{number}" for number in count(2)))
    return replace(entity, id=next(each for each in ids if each not in taken))


def _are_alike(one: Entity, other: Entity) -> bool:
    """They have one name, and their places do not tell them apart."""
    if _slug(fold(one.name)) != _slug(fold(other.name)):
        return False
    here, there = set(map(fold, one.places)), set(map(fold, other.places))
    return bool(here & there) or not (here and there)


def _fields(line: Line) -> dict[str, Any]:
    if line.surplus:
        raise ValueError("it has more cells than the header. Separate aliases and places with |")
    fields: dict[str, Any] = {column: one_line(cell) for column, cell in line.cells.items()}
    if "id" in fields:
        fields["id"] = _id(line)
    if not re.search(r"\w", fields["name"]):
        raise ValueError("it has no name")
    for column in ("name", "term", "forum", "group"):
        if len(fields.get(column, "")) > LONGEST_NAME:
            raise ValueError(f"its {column} is longer than {LONGEST_NAME} characters")
    for column in fields.keys() & LISTS:
        parts = split_list(line.cells[column])
        fields[column] = tuple(one_line(part) for part in parts if re.search(r"\w", part))
    for column in fields.keys() & _CHOICES:
        if (typed := fields[column].casefold()) not in _CHOICES[column]:
            raise ValueError(f'its {column} is "{fields[column]}". Write {_EXPECTED[column]}')
        fields[column] = _CHOICES[column][typed]
    if fields.get("website") and "." not in as_domain(fields["website"]):
        raise ValueError(f'"{fields["website"]}" is not a website')
    return fields


def _id(line: Line) -> str:
    """Some exports write the number 12 as 12.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", one_line(line.cells.get("id", "")))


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


def get(connection: Connection, entity_id: str) -> Entity | None:
    row = connection.execute(select(entities).filter_by(id=entity_id)).first()
    return _entity(row) if row else None


def require(connection: Connection, typed: str) -> Entity:
    """The entity with this id, or the only one with this name."""
    if entity := get(connection, typed):
        return entity
    named = [each for each in load(connection) if fold(each.name) == fold(typed.strip())]
    if len(named) != 1:
        raise BadInput(f"{'Several entities are' if named else 'No entity is'} called “{typed}”.")
    return named[0]


def search(connection: Connection, typed: str) -> list[Entity]:
    """Those that have each typed word in their name, aliases or places, in order of name."""
    words = search_words(typed)

    def fits(entity: Entity) -> bool:
        known = fold(" ".join([entity.name, *entity.aliases, *entity.places]))
        return all(word in known for word in words)

    return sorted(filter(fits, load(connection)), key=lambda entity: fold(entity.name))


def complete(connection: Connection, typed: str) -> Entity:
    """The entity with this name, or else the only one that a search for it finds."""
    found = search(connection, typed)
    found = [each for each in found if fold(each.name) == fold(typed.strip())] or found
    if len(found) > 1:
        raise BadInput(
            f"“{typed}” could be {listed([each.name for each in found], 5)}. Choose one."
        )
    return found[0] if found else require(connection, typed)


def add_alias(tx: Connection, entity: Entity, alias: str) -> None:
    alias = whole_line(alias, LONGEST_NAME, "An alias")
    if not re.search(r"\w", alias):
        raise BadInput("Type the alias as articles write it.")
    if alias not in entity.aliases:  # even its own name, which then counts without its town
        save(tx, [replace(entity, aliases=(*entity.aliases, alias))])


def remove(tx: Connection, actor: str, entity: Entity) -> None:
    if tx.scalar(select(filings.c.item_id).filter_by(entity_id=entity.id).limit(1)):
        raise BadInput(f"Clippings are filed under {entity.name}. File them elsewhere first.")
    theirs = union(
        *(select(t.c.item_id).filter_by(entity_id=entity.id) for t in (mentions, coverage))
    )
    words = f"{entity.name} was removed from the register, so this no longer counts for it."
    links = items.where(tx, items.table.c.id.in_(theirs))
    items.notes(tx, actor, [items.Note(link.id, "match", link.state, words) for link in links])
    for table in (mentions, coverage):
        tx.execute(table.delete().filter_by(entity_id=entity.id))
    tx.execute(entities.delete().filter_by(id=entity.id))
    CHANGED.set(tx, now().isoformat())


def save(tx: Connection, changed: list[Entity]) -> None:
    if changed:
        put(tx, entities, *map(asdict, changed))
        CHANGED.set(tx, now().isoformat())


def file_under(tx: Connection, item_id: int, entity_ids: list[str]) -> None:
    tx.execute(_UNFILE, {"item": item_id})
    rows = ({"item_id": item_id, "entity_id": e, "rank": n} for n, e in enumerate(entity_ids))
    put(tx, filings, *rows)


def filed_under(connection: Connection, item_id: int) -> list[Entity]:
    return [_entity(row) for row in connection.execute(_FILED, {"item": item_id})]


def set_mentions(tx: Connection, item_id: int, entity_ids: Iterable[str]) -> None:
    tx.execute(_UNMENTION, {"item": item_id})
    put(tx, mentions, *({"item_id": item_id, "entity_id": each} for each in entity_ids))


def mentioned_in(connection: Connection, item_id: int) -> list[Entity]:
    return [_entity(row) for row in connection.execute(_MENTIONED, {"item": item_id})]


def _entity(row: Row[Any]) -> Entity:
    fields: dict[str, Any] = row._asdict()
    fields |= {column: tuple(fields[column]) for column in LISTS}
    return Entity(**fields)
