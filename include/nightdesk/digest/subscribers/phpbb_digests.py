"""Taking over the subscribers of phpBB's Digests extension, from the board's own tables."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from nightdesk.digest.signing import Signer
from nightdesk.digest.sources import DESK, BoardDown, ForumSource, open_sources
from nightdesk.digest.subscribers import choices, importing, readers
from nightdesk.digest.subscribers.importing import Entry, Fields
from nightdesk.digest.subscribers.readers import Reader
from nightdesk.outcomes import BadInput
from nightdesk.project import Project
from nightdesk.sheets import Register
from nightdesk.store import tables
from nightdesk.store.database import put
from nightdesk.store.tables import imported_choices
from nightdesk.text import one_line

FREQUENCIES = {"DAY": "daily", "WEEK": "weekly", "MNTH": "monthly"}
_NOT_CARRIED = (
    "Not carried over for anyone: their own hour, sort order, limits on posts and words, filters "
    "for foes and for their own or read posts, private messages, and the extension's weekday."
)


def take_over(project: Project, board: str) -> Register[Reader]:
    """A member who was imported before is changed only in what has changed on the board since."""
    sources = open_sources(project)
    if board == DESK or board not in sources:
        raise BadInput(f'There is no board "{board}" in digest.boards.')
    extension = _Extension(sources[board])
    before = project.db.query(_imported, board)
    wanted = dict(extension.subscribers(before.keys()))
    subscribed = _subscribed(project, sources[board], wanted)
    entries = []
    for member, fields in wanted.items():
        reader = subscribed.get(member)
        if reader and reader.unsubscribed and not (reader.id and "unsubscribed" in fields):
            extension.remarks["Unsubscribed or erased in Nightdesk, and so left out"].append(member)
        else:
            news = _news(board, fields, before.get(member, {}), reader)
            entries.append(Entry(f"user {member}", {"board": board, "member_id": member, **news}))
    found = importing.take(project, sources, entries)
    rows = [{"reader_id": r.id, "choices": wanted[r.member_id or 0]} for r in found.entries]
    project.db.apply(put, imported_choices, *rows)
    problems = [*extension.problems, *found.problems]
    return found._replace(problems=problems, notes=[*found.notes, *extension.notes()])


class _Extension:
    def __init__(self, source: ForumSource) -> None:
        self._source, self._forums = source, source.forums
        try:
            self._users = source.ask("digests_users")
            chosen, settings = source.ask("digests_forums"), source.ask("digests_settings")
        except BoardDown as error:
            raise BadInput(f"{error}. Does the board have the Digests extension?") from None
        self._chosen: dict[int, set[int]] = defaultdict(set)
        for member, forum_id in chosen:
            self._chosen[member].add(forum_id)
        lists = {
            name: {int(n) for n in ids.split(",") if n.strip().isdecimal()}
            for name, ids in settings
        }
        self._required = lists.get("phpbbservices_digests_include_forums", set())
        self._excluded = lists.get("phpbbservices_digests_exclude_forums", set())
        self.remarks: dict[str, list[int]] = defaultdict(list)
        self.problems: list[str] = []

    def subscribers(self, imported: Collection[int]) -> Iterator[tuple[int, Fields]]:
        """Each member who gets a digest or has stopped it. The rest never asked for one."""
        for user in self._users:
            is_off = user.frequency == "NONE"
            # The unsubscribe link in its mail turns the digest off, but does not set the flag.
            if user.has_unsubscribed or (is_off and (user.last_sent or user.id in imported)):
                if not is_off:
                    self.remarks["Subscribed, but they once opted out, and stay out"].append(
                        user.id
                    )
                yield user.id, {"unsubscribed": True}
            elif user.frequency in FREQUENCIES:
                mail = {"frequency": FREQUENCIES[user.frequency], "html": user.format != "TEXT"}
                yield user.id, mail | {"forums": self._forums_of(user)}
            elif not is_off:
                kind = one_line(user.frequency, 20)
                self.problems.append(f'User {user.id}: "{kind}" is no kind of digest.')

    def notes(self) -> Iterator[str]:
        for remark, ids in self.remarks.items():
            yield f"{remark}: {'user' if len(ids) == 1 else 'users'} {', '.join(map(str, ids))}."
        if sent := [f.key for f in self._forums.values() if f.id in self._excluded and f.is_mailed]:
            yield (
                "The extension kept forums out of every digest, which Nightdesk would send. "
                f"To keep them out, add to digest.excluded_forums: {json.dumps(sent)}"
            )
        if self._required & self._forums.keys():
            yield "The extension's required forums are now choices, which readers can untick."
        yield _NOT_CARRIED

    def _forums_of(self, user: Row[Any]) -> list[str]:
        if user.post_filter == "BM":  # whole forums would be far more than they asked for
            self.remarks["They had only bookmarked topics, and now no forums"].append(user.id)
            return []
        if user.post_filter == "1ST":
            self.remarks["They had only first posts, and now get replies too"].append(user.id)
        if not (chosen := self._chosen.get(user.id)):
            return [choices.all_of(self._source.name)]
        if chosen - self._forums.keys():
            self.remarks["A forum that they chose no longer exists"].append(user.id)
        ids = chosen | self._required
        return [f.key for f in self._forums.values() if f.id in ids and not f.is_heading]


def _news(board: str, fields: Fields, before: Fields, reader: Reader | None) -> Fields:
    news = {name: value for name, value in fields.items() if before.get(name) != value}
    if reader and "forums" in news:
        elsewhere = [key for key in reader.forums if not key.startswith(f"{board}:")]
        news["forums"] = [*news["forums"], *elsewhere]
    return news | ({"unsubscribed": True} if reader and reader.unsubscribed else {})


def _imported(connection: Connection, board: str) -> dict[int, Fields]:
    query = select(tables.readers.c.member_id, imported_choices.c.choices).join(imported_choices)
    rows = connection.execute(query.where(tables.readers.c.board == board))
    return {row.member_id: row.choices for row in rows}


def _subscribed(project: Project, source: ForumSource, ids: Iterable[int]) -> dict[int, Reader]:
    """The subscriber that each member is already, perhaps as a guest. An erased one has left."""
    known, signer = project.db.query(readers.where), Signer(project.db)
    erased = {row.hash for row in project.db.rows(select(tables.erased))}
    guests = {reader.address: reader for reader in known if reader.address and not reader.member_id}
    found = {r.member_id: r for r in known if r.board == source.name and r.member_id}
    for member, stored, *_ in source.ask_about("members", set(ids) - found.keys()):
        person = Reader(0, readers.clean_address(stored), board=source.name, member_id=member)
        if erased and readers.traces(signer, person) & erased:
            found[member] = person._replace(unsubscribed=True)
        elif guest := guests.get(person.address or ""):
            found[member] = guest
    return found
