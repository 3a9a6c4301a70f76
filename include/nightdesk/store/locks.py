"""Locks for work that is too slow for a transaction, and that holds across machines."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from nightdesk.clock import now
from nightdesk.outcomes import Postponed
from nightdesk.store import marks
from nightdesk.store.database import Database

LIFE_SECONDS = 20 * 60  # as long as a task may take
STAND_BY_SECONDS = 20


@contextmanager
def held(db: Database, name: str, owner: int) -> Iterator[None]:
    """The same owner may take it again, so a task that was killed does not shut out its retry."""
    mark, deadline = f"lock {name}", time.monotonic() + STAND_BY_SECONDS
    while True:
        with db.write() as tx:
            lock = marks.get(tx, mark)
            if not lock or lock["owner"] == owner or lock["until"] < time.time():
                marks.keep(tx, mark, {"owner": owner, "until": time.time() + LIFE_SECONDS})
                break
        if time.monotonic() > deadline:
            raise Postponed(
                f"Item {lock['owner']} is working on {name}.", now() + timedelta(minutes=1)
            )
        time.sleep(0.2)
    try:
        yield
    finally:
        with db.write() as tx:
            if (marks.get(tx, mark) or {}).get("owner") == owner:
                marks.forget(tx, mark)
