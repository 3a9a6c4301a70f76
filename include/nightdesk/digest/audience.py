"""Who gets what: each reader's address and forums, as the boards have them at this moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nightdesk.digest import compose, editions, readers
from nightdesk.digest.compose import Piece
from nightdesk.digest.editions import Edition, Posts
from nightdesk.digest.extracts import Extractor, Placed
from nightdesk.digest.readers import Reader
from nightdesk.project import Project

NO_POSTS = "No posts in their forums"
WEEKEND = "Weekdays only"


@dataclass(frozen=True)
class Letter:
    reader: Reader
    pieces: list[Piece]


class Audience:
    def __init__(
        self, project: Project, extractor: Extractor, posts: Posts, edition: Edition | None
    ) -> None:
        self._project, self._extractor, self._edition = project, extractor, edition
        # By the earlier editions that come with this one.
        self._placed: dict[tuple[int, ...], Placed] = {(): extractor.place(posts)}
        self._pieces: dict[tuple[tuple[int, ...], str], Piece] = {}
        self._posts = posts

    def letters(
        self, some: Sequence[Reader], carried: dict[int, tuple[int, ...]]
    ) -> Iterator[tuple[Reader, Letter | str]]:
        """Each reader's letter, or why there is none."""
        sources = self._extractor.sources
        wanted = {key for earlier in {(), *carried.values()} for key in self._place(earlier)}
        access = {}
        members: dict[tuple[str, int], Any] = {}
        for name, source in sources.items():
            ids = [reader.member_id for reader in some if reader.board == name and reader.member_id]
            members |= {(name, row.id): row for row in source.ask_about("members", ids)}
            access[name] = source.readable(
                ids, (f.id for f in source.forums.values() if f.key in wanted)
            )
        as_guest = {key for allowed in access.values() for key in allowed[None]}
        for reader in some:
            allowed, why = as_guest, ""
            if reader.board and reader.member_id:
                if member := members.get((reader.board, reader.member_id)):
                    on_board, name = access[reader.board], sources[reader.board].plain(member.name)
                    allowed = (as_guest - on_board[None]) | on_board[reader.member_id]
                    reader, why = self._as_on_board(reader, member.address, name)
                    why = (member.barred and f"{member.barred.capitalize()} on the board") or why
                else:
                    why = "No longer on the board"
            earlier = carried.get(reader.id, ())
            placed = self._place(earlier)
            keys = [key for key in reader.forums if key in allowed and key in placed]
            why = _own_reason(reader) or why or ("" if keys else NO_POSTS)
            yield reader, why or Letter(reader, [self._piece(earlier, key) for key in keys])

    def _as_on_board(self, reader: Reader, stored: str, name: str) -> tuple[Reader, str]:
        address = readers.clean_address(stored)
        if address is None:
            return reader, "No usable address on the board"
        if address != reader.address:
            with self._project.db.write() as tx:
                if readers.at_address(tx, address) not in (
                    None,
                    reader._replace(address=address, bounced=False),
                ):
                    return reader, "Another subscriber has the same address"
                # A new address has not bounced.
                bounced = reader.bounced and reader.address is None
                readers.change(tx, reader.id, address=address, bounced=bounced)
            reader = reader._replace(address=address, bounced=bounced)
        return reader._replace(name=reader.name or name), ""

    def _place(self, earlier: tuple[int, ...]) -> Placed:
        if earlier not in self._placed:
            posts = {source: set(ids) for source, ids in self._posts.items()}
            with self._project.db.read() as connection:
                for source, ids in (
                    each for e in earlier for each in editions.posts_of(connection, e).items()
                ):
                    posts.setdefault(source, set()).update(ids)
            self._placed[earlier] = self._extractor.place(posts)
        return self._placed[earlier]

    def _piece(self, earlier: tuple[int, ...], key: str) -> Piece:
        if (earlier, key) not in self._pieces:
            extract = self._extractor.current(self._edition, key, self._placed[earlier][key])
            self._pieces[earlier, key] = compose.encode(extract)
        return self._pieces[earlier, key]


def _own_reason(reader: Reader) -> str:
    flags = {
        "Unsubscribed": reader.unsubscribed,
        "Bounced": reader.bounced,
        "Suspended": reader.suspended,
    }
    return next((reason for reason, holds in flags.items() if holds), "")
