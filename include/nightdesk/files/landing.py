"""Watching the landing folders. Events only prompt a scan, since they can be lost or mislead."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from nightdesk.clock import now
from nightdesk.files import arrivals, checksums, features, scanning, slots
from nightdesk.files.arrivals import Arrival
from nightdesk.files.scanning import Landed
from nightdesk.outcomes import State
from nightdesk.parsing import File
from nightdesk.parsing.registry import Parsers
from nightdesk.project import Project
from nightdesk.settings import Folder
from nightdesk.store import sightings
from nightdesk.store.items import Item
from nightdesk.store.sightings import Sighting
from nightdesk.text import decode

log = logging.getLogger(__name__)

SCAN_SECONDS, NETWORK_SCAN_SECONDS = 30, 5
TICK = 1e-6  # the least time that the database tells apart
# Ends the signature of a file that was held while open, so that it is due again once closed.
STILL_OPEN = " open"
_CHANGES = [
    events.FileCreatedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileAttribEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class Landing:
    def __init__(self, project: Project, folder: Folder) -> None:
        self._project, self.root, self._empty = project, folder.path, folder.empty
        self._quiet = project.settings.files.quiet_seconds
        self._patience = project.settings.files.patience_minutes * 60
        self.on_network = scanning.is_on_network(self.root)
        with project.db.read() as connection:
            self._known = sightings.at_place(connection, str(self.root))
        self._first_seen: dict[tuple[str, str], float] = {}
        self.is_busy = False  # something is still being written, or is soon to be looked at again

    def ready(self) -> list[Landed]:
        """The new or changed files that are quiet, and closed or stalled, in their order."""
        due = [
            f
            for f in scanning.scan(self.root)
            if arrivals.is_due(self._known.get(f.key), f.signature)
            and not (self._was_stalled(f) and self._has_writer(f))
        ]
        due.sort(key=lambda file: file.status.st_ctime_ns)
        # No two are first seen at the same moment, so that those of one scan keep their order.
        moment = time.time() - len(due) * TICK
        marks = ((file.key, file.signature) for file in due)
        self._first_seen = {
            mark: self._first_seen.get(mark, moment + n * TICK) for n, mark in enumerate(marks)
        }
        ready = [file for file in due if self._has_rested(file)]
        self.is_busy = len(ready) < len(due)
        return ready

    def next_recheck(self) -> float:
        times = (seen.recheck_at.timestamp() for seen in self._known.values() if seen.recheck_at)
        return min((moment for moment in times if moment > time.time()), default=float("inf"))

    def collect(self, parsers: Parsers) -> int:
        ready = self.ready()
        if self.on_network and self.is_busy:
            time.sleep(self._quiet)
            ready = self.ready()
        return sum(self._consider(file, parsers) for file in ready)

    def objection(self, file: Landed, parsers: Parsers) -> str | None:
        """Why a file that was held where it lies still cannot be taken. It now needs proof."""
        try:
            if refusal := _refusal(file):
                return refusal
            if self._has_writer(file):
                return arrivals.STALLED
            content = File(file.path, file.name)
            doubt = arrivals.what_is_in_doubt(parsers, content, self._checksum(file))
        except OSError as error:
            return _unreadable(error)
        return arrivals.NO_PROOF if doubt == "" else doubt

    def _checksum(self, file: Landed) -> str | None:
        if not file.sidecar:
            return None
        with file.sidecar.path.open("rb") as sidecar:
            checksum = decode(sidecar.read(64_000))
        content = File(file.path, file.name)
        if self._empty and checksums.is_left_over(self._project, content, checksum):
            return None
        return checksum

    def _has_rested(self, file: Landed) -> bool:
        rest = time.time() - self._unchanged_since(file)
        return rest >= self._quiet and (rest >= self._patience or not self._has_writer(file))

    def _was_stalled(self, file: Landed) -> bool:
        known = self._known.get(file.key)
        return bool(known and known.signature == file.signature + STILL_OPEN)

    def _unchanged_since(self, file: Landed) -> float:
        watched = self._first_seen[file.key, file.signature]
        known = self._known.get(file.key)
        if known and known.signature == file.signature:
            return known.since.timestamp()
        if self.on_network:  # its times come from another machine's clock
            return watched
        changes = (each.status.st_ctime for each in (file, file.sidecar) if each)
        return min(watched, max(*changes, file.moved_in))

    def _has_writer(self, file: Landed) -> bool | None:
        return None if self.on_network else scanning.has_writer(file.path)

    def _consider(self, file: Landed, parsers: Parsers) -> bool:
        known = self._known.get(file.key)
        since = datetime.fromtimestamp(self._unchanged_since(file), UTC)
        seen = Sighting(
            str(self.root), file.key, file.signature, since, None, known.item_id if known else None
        )
        where = {
            "root": seen.place,
            "path": seen.path,
            "empty": self._empty,
            "signature": file.signature,
        }
        if file.sidecar:
            where["sidecar"] = file.sidecar.key
        # The sensor's success tells Airflow of it.
        columns = {"facts": {"landed": where}, "announced_at": now()}
        arrival = Arrival(
            seen, File(file.path, file.name), None, self._has_writer(file) is False, columns
        )
        try:
            if refusal := _refusal(file):
                return arrivals.record(self._project, arrival, State.HELD, refusal)
            if self._was_only_touched(arrival, known):
                arrivals.pass_over(self._project, seen)
                return False
            if moved := self._moved_from(file):
                arrivals.pass_over(self._project, replace(seen, item_id=moved.id))
                return False
            if self._has_writer(file):
                return self._hold_if_stalled(arrival)
            if self._was_stalled(file) and self.objection(file, parsers):
                arrivals.pass_over(self._project, seen)  # its writer gave up, so it stays held
                return False
            arrival = replace(arrival, checksum=self._checksum(file))
            lack = arrivals.what_is_lacking(self._project, parsers, arrival)
        except FileNotFoundError:
            return False
        except OSError as error:
            lack = _unreadable(error)
        if lack is None:
            return arrivals.record(self._project, arrival, State.PENDING, f"Landed in {self.root}.")
        arrivals.defer(self._project, arrival, lack)
        return False

    def _hold_if_stalled(self, arrival: Arrival) -> bool:
        seen = arrival.sighting
        if time.time() - seen.since.timestamp() < self._patience:  # it has just been opened again
            return False
        marked = replace(arrival, sighting=replace(seen, signature=seen.signature + STILL_OPEN))
        return arrivals.record(self._project, marked, State.HELD, arrivals.STALLED)

    def _was_only_touched(self, arrival: Arrival, known: Sighting | None) -> bool:
        """A change of owner, or a late checksum file, must not bring an old version back."""
        kept = arrival.sighting.signature.partition("/")[0]
        if not known or known.signature.partition("/")[0] != kept:
            return False
        item = arrivals.last_item(self._project, known)
        return bool(item and item.original == checksums.hash_of(arrival.file.path))

    def _moved_from(self, file: Landed) -> Item | None:
        """Nor must tidying a file away. But a new name that means another slot is a new arrival."""
        known = self._by_identity.get(scanning.identity(file.signature))
        item = arrivals.last_item(self._project, known) if known else None
        if not item or not item.original or item.state == State.HELD:
            return None
        with self._project.db.read() as connection:
            register = features.load(connection).values()
        if slots.find(item.name, register) != slots.find(file.name, register):
            return None
        return item if item.original == checksums.hash_of(file.path) else None

    @cached_property
    def _by_identity(self) -> dict[str, Sighting]:
        taken = sorted(self._known.values(), key=lambda seen: seen.item_id or 0)
        return {scanning.identity(seen.signature): seen for seen in taken}


def _refusal(file: Landed) -> str | None:
    if file.is_link:
        return "It is a symbolic link, not a file. Please upload the file itself."
    if file.status.st_size > arrivals.MAX_BYTES:
        return arrivals.TOO_LARGE
    os.close(os.open(file.path, os.O_RDONLY | os.O_NOFOLLOW))  # raises if we may not read it
    return None


def _unreadable(error: OSError) -> str:
    return f"The file cannot be read: {error.strerror}."


def collect(project: Project) -> int:
    """Make items of the files that are whole, and say how many."""
    parsers = Parsers(project.home)
    return sum(Landing(project, folder).collect(parsers) for folder in scanning.folders(project))


def wait(project: Project, stop: threading.Event, while_still: Callable[[], bool]) -> None:
    """Return when a file is worth a look, or `while_still()` is no longer true."""
    landings = [Landing(project, folder) for folder in scanning.folders(project)]
    local = [landing.root for landing in landings if not landing.on_network]
    period = SCAN_SECONDS if len(local) == len(landings) else NETWORK_SCAN_SECONDS
    inodes = _inodes(local)
    with _stirred_by_changes(local) as stirred:
        # A folder that was deleted and made again needs a new watch.
        while not stop.is_set() and while_still() and _inodes(local) == inodes:
            stirred.clear()
            began = time.time()
            recheck = min((landing.next_recheck() for landing in landings), default=began + period)
            if any([landing.ready() for landing in landings]):  # noqa: C419 - each must take a look
                return
            # However large the folders and however busy, most of the time is spent resting.
            stop.wait(max(0.25, 4 * (time.time() - began)))
            until = (
                0 if any(landing.is_busy for landing in landings) else min(began + period, recheck)
            )
            while time.time() < until and not stop.is_set() and not stirred.wait(0.5):
                pass


def _inodes(roots: list[Path]) -> list[int | None]:
    return [root.stat().st_ino if root.is_dir() else None for root in roots]


@contextmanager
def _stirred_by_changes(roots: list[Path]) -> Iterator[threading.Event]:
    stirred = threading.Event()

    class Handler(events.FileSystemEventHandler):
        def dispatch(self, event: events.FileSystemEvent) -> None:
            stirred.set()

    observer = Observer()
    observer.start()
    try:
        for root in roots:
            with suppress(OSError):  # missing, or too many folders to watch: the timer still scans
                observer.schedule(Handler(), root, recursive=True, event_filter=list(_CHANGES))
        yield stirred
    finally:
        observer.stop()
        observer.join()
