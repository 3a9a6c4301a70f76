"""The built-in forums."""

from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy import Connection, Row, Text, cast, select

from nightdesk.digest.sources import DESK
from nightdesk.digest.subscribers import journal
from nightdesk.lists.forums import LONGEST_DESCRIPTION, checked_name
from nightdesk.outcomes import BadInput
from nightdesk.publish import privacy
from nightdesk.store import posts, tables
from nightdesk.store.tables import forums
from nightdesk.text import whole_line
from nightdesk.web.desk import access
from nightdesk.web.desk.staleness import require_as_seen
from nightdesk.web.desk.visit import Desk, Field, Flag, Id, Words, found

router = APIRouter()


@router.get("/forums")
def listed(visit: Desk) -> Response:
    return visit.page("forums.html", rows=visit.project.db.query(posts.all_forums), words=_words)


@router.post("/forums")
def add(visit: Desk, name: Field = "", description: Field = "", private: Flag = False) -> Response:
    name = checked_name(name)
    with visit.project.db.write() as tx:
        _require_free(tx, name)
        forum_id = posts.forum_named(tx, name)
        _describe(tx, forum_id, name, description)
        if private:
            privacy.change(visit.project, tx, forum_id, posts.Privacy(True, []))
    journal.try_to_write(visit.project)
    return visit.done(f"Added {name}.", f"forums/{forum_id}/access" if private else "forums")


@router.post("/forums/{forum_id}")
def change(
    visit: Desk,
    forum_id: Id,
    seen: Words = "",
    name: Field = "",
    description: Field = "",
    action: Field = "save",
) -> Response:
    """Moving a forum also saves whatever has been typed in its row."""
    with visit.project.db.write() as tx:
        every = list(posts.all_forums(tx))
        forum = found(next((each for each in every if each.id == forum_id), None))
        require_as_seen(_words(forum), seen)
        if action == "remove":
            _remove(tx, forum_id, forum.name)
            loss = "Its description and any list of admitted readers go with it."
            visit.confirm(f"Remove {forum.name}?", "Remove", f"{loss} This cannot be undone.")
            return visit.done(f"Removed {forum.name}.", "forums")
        _require_free(tx, name := checked_name(name), but=forum_id)
        access.require_safe_name(visit.project, tx, forum, name)
        _describe(tx, forum_id, name, description)
        place, step = every.index(forum), {"up": -1, "down": 1}.get(action, 0)
        every.insert(max(place + step, 0), every.pop(place))
        for position, each in enumerate(every):
            tx.execute(forums.update().filter_by(id=each.id), {"position": position})
    return visit.done(f"{'Saved' if every.index(forum) == place else 'Moved'} {name}.", "forums")


def _words(forum: Row[Any]) -> tuple[str, str]:
    """What its form can overwrite."""
    return forum.name, forum.description


def _require_free(tx: Connection, name: str, but: int = 0) -> None:
    if (other := posts.find_forum(tx, name)) and other.id != but:
        raise BadInput(f"Another forum, {other.name}, already answers to “{name}”.")


def _describe(tx: Connection, forum_id: int, name: str, description: str) -> None:
    description = whole_line(description, LONGEST_DESCRIPTION, "A description")
    tx.execute(forums.update().filter_by(id=forum_id), {"name": name, "description": description})


def _remove(tx: Connection, forum_id: int, name: str) -> None:
    if tx.scalar(select(tables.posts.c.id).filter_by(forum_id=forum_id).limit(1)):
        raise BadInput(f"{name} has posts, so it stays.")
    chose_it = cast(tables.readers.c.forums, Text).contains(f'"{DESK}:{forum_id}"')
    if tx.scalar(select(tables.readers.c.id).where(chose_it).limit(1)):
        raise BadInput(f"Subscribers have chosen {name}, so it stays.")
    if posts.is_private(tx, name):  # its next post would make it again, as a public one
        raise BadInput(f"{name} is private, so it stays. Make it public first.")
    tx.execute(tables.admissions.delete().filter_by(forum_id=forum_id))
    tx.execute(forums.delete().filter_by(id=forum_id))
