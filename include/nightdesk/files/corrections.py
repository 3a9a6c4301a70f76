"""Telling a correction from another file that only has a name like the live one's."""

from typing import Any

from nightdesk.clock import now
from nightdesk.files import parts
from nightdesk.outcomes import Held, State
from nightdesk.store.items import Item

KINDS = {
    "artwork": "artwork",
    "column": "a column of text",
    "crossword": "a crossword",
    "sudoku": "a sudoku",
}


def require_likeness(file: Item, versions: list[Item]) -> None:
    """Hold a file that is unlike the live version of its part."""
    if not versions or file.facts.get("vouched") or any(file.id == each.id for each in versions):
        return
    live = versions[-1]
    kind, live_kind = file.facts["work"]["kind"], live.facts["work"]["kind"]
    way_out = (
        f"If it is meant to replace that, say so at the desk, or run: nightdesk retry {file.id}"
    )
    if kind != live_kind:
        raise Held(
            f"It is {KINDS[kind]}, but file {live.id}, which it would replace, "
            f"is {KINDS[live_kind]}. {way_out}"
        )
    # Such as "crossword solution": not a part's name, and too like one to replace the puzzle.
    hints = parts.mentioned(file.label) - parts.mentioned(live.label)
    hints -= set(file.facts["slot"]["part"].split("-"))
    if hints and kind != "column":
        raise Held(
            f"Its name suggests the {min(hints)} part, but has other words too, so it would "
            f"replace file {live.id}. Please send it again without them. {way_out}"
        )


def vouching(item: Item) -> dict[str, Any]:
    """The columns that make a file which was held as unlike the live one take its place."""
    if (item.kind, item.stage, item.state) != ("file", "publish", State.HELD):
        return {}
    return {"facts": item.facts | {"vouched": True}, "arrived_at": now()}
