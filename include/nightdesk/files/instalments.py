"""An instalment is one feature's work for one day: one folder and one post for all its parts."""

from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, select

from nightdesk.files.features import Feature
from nightdesk.store import items, posts, tables
from nightdesk.store.database import put
from nightdesk.store.items import Item
from nightdesk.store.posts import Post
from nightdesk.store.tables import versions

Json = dict[str, Any]
# Not by id alone: a file may become an item long after it came.
BY_ARRIVAL = items.table.c.arrived_at, items.table.c.id


@dataclass(frozen=True)
class Instalment:
    feature: Feature
    day: date
    history: dict[str, list[Item]]  # each part's good versions, in the order of their arrival

    @property
    def folder(self) -> str:
        return f"{self.feature.code}/{self.day:%Y/%m/%d}"

    @property
    def live(self) -> dict[str, Json]:
        """Each part's work, from its latest version."""
        return {part: files[-1].facts["work"] for part, files in self.history.items()}

    def file_name(self, part: str, rendition: Json) -> str:
        stem = f"{self.feature.code}-{self.day:%Y%m%d}-{part}-{rendition['name']}"
        return f"{stem}.{rendition['hash'][:10]}.{rendition['format']}"

    def manifest(self) -> Json:
        def listed(part: str, rendition: Json) -> Json:
            shown = ("role", "page", "format", "width", "height", "bytes")
            about = {name: rendition[name] for name in shown if rendition[name]}
            return {"file": self.file_name(part, rendition), **about, "sha256": rendition["hash"]}

        parts = {
            part: {
                "kind": work["kind"],
                "title": work["title"],
                "version": len(list(groupby(file.original for file in self.history[part]))),
                "renditions": [listed(part, rendition) for rendition in work["renditions"]],
            }
            for part, work in self.live.items()
        }
        about = {"feature": self.feature.code, "name": self.feature.name, "date": str(self.day)}
        return about | {"parts": parts}


def add_version(tx: Connection, file: Item) -> None:
    slot = file.facts["slot"]
    put(tx, versions, slot | {"item_id": file.id, "day": date.fromisoformat(slot["day"])})


def place_of(connection: Connection, item_id: int) -> Row[Any] | None:
    """The code, day and part that it is a version of."""
    return connection.execute(select(versions).filter_by(item_id=item_id)).first()


def load(connection: Connection, feature: Feature, day: date) -> Instalment:
    query = (
        select(versions.c.part, items.table)
        .join(items.table)
        .where(versions.c.code == feature.code, versions.c.day == day)
    )
    history: dict[str, list[Item]] = {}
    for part, *columns in connection.execute(query.order_by(*BY_ARRIVAL)):
        history.setdefault(part, []).append(Item(*columns))
    return Instalment(feature, day, history)


def live_on(connection: Connection, day: date) -> list[int]:
    """The id of the live version of each feature's every part."""
    query = select(versions).join(items.table).where(versions.c.day == day).order_by(*BY_ARRIVAL)
    return list({(row.code, row.part): row.item_id for row in connection.execute(query)}.values())


def post_of(connection: Connection, instalment: Instalment) -> Post | None:
    """It belongs to whichever version was published first."""
    ids = [file.id for files in instalment.history.values() for file in files]
    owner = connection.scalar(select(tables.posts.c.item_id).where(tables.posts.c.item_id.in_(ids)))
    return posts.of_item(connection, owner) if owner else None
