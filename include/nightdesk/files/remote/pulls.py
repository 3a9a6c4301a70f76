"""Fetching what is new or changed at each source, into the same intake as the landing folders."""

import io
import logging
import os
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from nightdesk.clock import aware, now, start_of, today
from nightdesk.connections import Connection
from nightdesk.files import arrivals, checksums, features, scanning, slots
from nightdesk.files.arrivals import Arrival
from nightdesk.files.remote import servers
from nightdesk.files.remote.servers import Entry, Server, Unreadable, Write
from nightdesk.net.web import Answer, Visit
from nightdesk.outcomes import BadInput, Fault, State, Stop
from nightdesk.parsing import File
from nightdesk.parsing.registry import Parsers
from nightdesk.project import Project
from nightdesk.settings import Source
from nightdesk.store import items, marks, sightings
from nightdesk.store.items import Item
from nightdesk.store.originals import digest
from nightdesk.store.sightings import Sighting
from nightdesk.text import counted, decode, one_line

log = logging.getLogger(__name__)

DEEPEST = 8
# Ends the signature of what could not be read, so that it stays due: a listing does not show
# when permissions are mended.
UNREADABLE = " unreadable"
HTTP_LIMITS = {"seconds": 300, "megabytes": 200}


def pull_all(project: Project, day: date | None = None) -> None:
    """What is current, or for a backfill one day's. A failing source does not stop the others."""
    failures = []
    for source in project.settings.files.sources:
        try:
            taken = Pull(project, source, day).run()
            log.info("Took %s from %s.", counted(taken, "file"), source.name)
        except (BadInput, Fault, Stop) as error:
            failures.append(f"Could not pull from {source.name}: {str(error).rstrip('.')}.")
    if failures:
        raise Fault(" ".join(failures))


def address_for(url: str, day: date) -> str:
    for field, form in {"{yyyy}": "%Y", "{yy}": "%y", "{mm}": "%m", "{dd}": "%d"}.items():
        url = url.replace(field, day.strftime(form))
    return url


def walk(
    server: Server, root: str, closed: dict[str, Unreadable], below: str = ""
) -> Iterator[tuple[str, Entry]]:
    """Every file. The subfolders that cannot be listed are put in `closed`."""
    for name, entry in server.list(f"{root}/{below}".rstrip("/")):
        if "/" in name or scanning.is_ignored(name):
            continue
        if entry:
            yield below + name, entry
        elif below.count("/") < DEEPEST:
            try:
                yield from walk(server, root, closed, f"{below}{name}/")
            except Unreadable as error:
                closed[f"{below}{name}/"] = error


class Pull:
    def __init__(self, project: Project, source: Source, day: date | None) -> None:
        self._project, self._source, self._day = project, source, day
        self._place = f"source {source.name}"
        self._sign_in = project.connection(source.connection) if source.connection else Connection()
        self._parsers = Parsers(project.home)
        with project.db.write() as tx:
            self._known = sightings.at_place(tx, self._place)
            self._features = features.load(tx).values()
            began = marks.get(tx, self._place) or str(today(project.settings.site.timezone))
            marks.keep(tx, self._place, began)
        # A server's archive comes only by backfill.
        self._earliest = date.fromisoformat(began) - slots.STALE

    def run(self) -> int:
        return self._from_web() if self._source.url.startswith("http") else self._from_folder()

    def try_out(self) -> str:
        if self._source.url.startswith("http"):
            url = address_for(self._source.url, today(self._project.settings.site.timezone))
            return (
                "Today's file is there."
                if self._ask(url, {})
                else "It answers, but has no file for today."
            )
        with servers.connect(self._source.url, self._sign_in) as (server, root):
            closed: dict[str, Unreadable] = {}
            found = counted(len(dict(walk(server, root, closed))), "file")
        unlisted = f" It will not list {', '.join(map(self._name, closed))}." if closed else ""
        return f"Signed in. It has {found}.{unlisted}"

    def _from_folder(self) -> int:
        taken = 0
        with servers.connect(self._source.url, self._sign_in) as (server, root):
            closed: dict[str, Unreadable] = {}
            listed = dict(walk(server, root, closed))
            self._hold_folders(closed)
            sidecars = scanning.with_sidecars(set(listed))

            def signature(path: str, entries: dict[str, Entry]) -> str:
                found = (entries.get(each) for each in (path, sidecars[path]) if each)
                return " ".join(f"{e.size}:{e.modified.timestamp():.0f}" for e in found if e)

            due = [
                path
                for path in sorted(sidecars, key=lambda path: listed[path].modified)
                if arrivals.is_due(self._known.get(_key(path)), signature(path, listed))
                and self._is_wanted(path, listed[path])
            ]
            if not due:
                return 0
            # An upload in progress shows itself by growing.
            time.sleep(self._project.settings.files.quiet_seconds)
            again = dict(walk(server, root, {}))
            for path in (p for p in due if signature(p, again) == signature(p, listed)):
                checksum, signed = None, signature(path, listed)
                try:
                    if (sidecar := sidecars[path]) and listed[sidecar].size < 64_000:
                        server.download(f"{root}/{sidecar}", (text := io.BytesIO()).write)
                        checksum = decode(text.getvalue())
                    download = partial(server.download, f"{root}/{path}")
                    taken += self._take(path, signed, listed[path], download, checksum)
                except Unreadable as error:
                    self._hold_unreadable(path, signed, error)
        return taken

    def _hold_folders(self, closed: dict[str, Unreadable]) -> None:
        """Each is held for as long as it cannot be listed."""
        for path, error in closed.items():
            self._hold_unreadable(path, "", error)
        folders = {key for key in self._known if key.endswith("/")}
        for key in folders - set(map(_key, closed)):
            if item_id := self._known[key].item_id:
                with self._project.db.write() as tx:
                    over = "The folder can be listed again, or is gone."
                    items.settle(tx, self._project.actor, item_id, State.REJECTED, over)
                    sightings.forget(tx, self._place, key, item_id)

    def _hold_unreadable(self, path: str, signature: str, error: Unreadable) -> None:
        seen = replace(self._sighting(path, signature), signature=signature + UNREADABLE)
        why = f"The server will not let it be read: {one_line(str(error), 200).rstrip('.')}."
        arrival = Arrival(seen, File(Path(path), self._name(path)))
        arrivals.record(self._project, arrival, State.HELD, f"{why} Each pull tries again.")

    def _sighting(self, path: str, signature: str) -> Sighting:
        known = self._known.get(_key(path))
        if known is None:
            return Sighting(self._place, _key(path), signature, now())
        since = known.since if known.signature.removesuffix(UNREADABLE) == signature else now()
        return replace(known, signature=signature, since=since, recheck_at=None)

    def _is_wanted(self, path: str, entry: Entry) -> bool:
        slot = slots.find(self._name(path), self._features)
        if self._day:
            return bool(slot and slot.day == self._day)
        return entry.modified.date() >= self._earliest or bool(slot and slot.day >= self._earliest)

    def _from_web(self) -> int:
        this_day = today(self._project.settings.site.timezone)
        window = (this_day + timedelta(days=n) for n in range(-2, self._source.days_ahead + 1))
        taken = 0
        for day in [self._day] if self._day else window:
            url = address_for(self._source.url, day)
            # Only what the date is in: the rest of a query may be a key.
            dated = [
                pair.partition("=")[2]
                for pair in urlsplit(self._source.url).query.split("&")
                if "{" in pair
            ]
            path = "-".join(
                [unquote(urlsplit(url).path).strip("/"), *(address_for(v, day) for v in dated)]
            )
            known = self._known.get(_key(path))
            _, etag, modified = (
                known.signature.split("\n") if known and not known.recheck_at else ("", "", "")
            )
            validators = {"If-None-Match": etag, "If-Modified-Since": "" if etag else modified}
            if answer := self._ask(
                url, {name: value for name, value in validators.items() if value}
            ):
                tags = (answer.headers.get(name, "") for name in ("ETag", "Last-Modified"))
                signature = "\n".join([digest(answer.body), *tags])
                if arrivals.is_due(known, signature):
                    entry = Entry(len(answer.body), self._last_modified(answer, day))
                    taken += self._take(path, signature, entry, partial(_hand_over, answer.body))
        return taken

    def _last_modified(self, answer: Answer, day: date) -> datetime:
        try:
            return aware(parsedate_to_datetime(answer.headers.get("Last-Modified", "")))
        except ValueError:
            return start_of(day, self._project.settings.site.timezone)

    def _ask(self, url: str, headers: dict[str, str]) -> Answer | None:
        """None if there is nothing, or nothing new."""
        if self._sign_in.login:
            secret = b64encode(f"{self._sign_in.login}:{self._sign_in.password}".encode()).decode()
            headers |= {"Authorization": f"Basic {secret}"}
        with Visit(self._project.settings.fetch.model_copy(update=HTTP_LIMITS)) as visit:
            answer = visit.get(url, headers=headers | {"Accept": "*/*"})
        # Object stores answer 403 for what is not there, and some sites a page that says so.
        absent = answer.status in (304, 404, 410) or (
            answer.status == 403 and b"<Error>" in answer.body[:200]
        )
        if absent or (
            answer.status == 200
            and answer.body.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html"))
        ):
            return None
        if answer.status != 200:
            raise Fault(f"it answered {answer.status}")
        return answer

    def _name(self, path: str) -> str:
        return one_line(f"{self._source.name}/{decode(os.fsencode(path))}")

    def _take(
        self,
        path: str,
        signature: str,
        entry: Entry,
        download: Callable[[Write], None],
        checksum: str | None = None,
    ) -> bool:
        project, seen = self._project, self._sighting(path, signature)
        before = arrivals.last_item(project, seen)
        columns = _backfilled(entry, before) if self._day else {}
        with tempfile.NamedTemporaryFile(dir=project.private, prefix=".pull-") as copy:
            arrival = Arrival(
                seen, File(Path(copy.name), self._name(path)), checksum, False, columns
            )
            if entry.size > arrivals.MAX_BYTES:
                return arrivals.record(project, arrival, State.HELD, arrivals.TOO_LARGE)
            download(copy.write)
            copy.flush()
            if copy.tell() != entry.size:  # it changed meanwhile, and the next pull will see that
                return False
            if before and before.original == checksums.hash_of(arrival.file.path):
                arrivals.pass_over(project, seen)
                return False
            lack = arrivals.what_is_lacking(project, self._parsers, arrival)
            if lack or (lack is not None and not self._day):
                arrivals.defer(project, arrival, lack)
                return False
            copy.seek(0)
            original = project.originals.keep(copy.file)
        return arrivals.record(
            project, arrival, State.PENDING, f"Pulled from {self._source.name}.", original=original
        )


def _backfilled(entry: Entry, before: Item | None) -> dict[str, Any]:
    """A backfill claims its own files. They date from when the server got them."""
    came = min(entry.modified, now())
    arrived = max(came, before.arrived_at) if before else came
    return {"archival": True, "announced_at": now(), "arrived_at": arrived}


def _key(path: str) -> str:
    return quote(os.fsencode(path))


def _hand_over(data: bytes, write: Write) -> None:
    write(data)
