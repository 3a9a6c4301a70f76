"""Digests that are owed: begun, or due to be, and not yet with every reader.

A run that sends enters its debt first, and its report clears it. If the run ends otherwise, a later
one takes its place, after the same pauses as for a failed item.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nightdesk.clock import now, today
from nightdesk.digest import editions
from nightdesk.project import Project
from nightdesk.store import claims, marks
from nightdesk.store.database import Database

log = logging.getLogger(__name__)

_MARK = "digests owed"
Kind = Literal["scheduled", "backfill", "manual"]


class Debt(BaseModel):
    # What the first run was asked for.
    run: str
    kind: Kind
    day: date | None = None
    edition: str = ""

    since: datetime = Field(default_factory=now)
    claimed_by: str | None = None
    due_at: datetime = Field(default_factory=now)
    is_announced: bool = False

    @property
    def is_due(self) -> bool:
        return not self.claimed_by and self.due_at <= now()


def owed(db: Database) -> list[Debt]:
    with db.read() as connection:
        return _load(connection)


def enter(db: Database, debt: Debt) -> None:
    with _changing(db) as debts:
        if all(each.run != debt.run for each in debts):
            debts.append(debt)


def clear(db: Database, is_paid: Callable[[Debt], bool]) -> None:
    paid = {debt.run for debt in owed(db) if is_paid(debt)}
    with _changing(db) as debts:
        debts[:] = [debt for debt in debts if debt.run not in paid]


def review(
    project: Project, is_running: Callable[[str], bool], night_failed: Callable[[date], bool]
) -> None:
    """Set a time for each debt whose run has ended."""
    db, yesterday = project.db, today(project.settings.site.timezone) - timedelta(days=1)
    with db.read() as connection:
        known, begun = _load(connection), editions.find(connection, str(yesterday))
    # With the database away at midnight, the run could not even enter its debt.
    if not begun and all(debt.day != yesterday for debt in known) and night_failed(yesterday):
        enter(db, Debt(run=f"the night of {yesterday}", kind="scheduled", day=yesterday))
    if ended := {d.claimed_by for d in known if d.claimed_by and not is_running(d.claimed_by)}:
        with _changing(db) as debts:
            for debt in [debt for debt in debts if debt.claimed_by in ended]:
                log.warning("The run %s left its digest unfinished.", debt.claimed_by)
                if due := claims.next_try(debt.since):
                    debt.claimed_by, debt.due_at = None, due
                else:
                    debts.remove(debt)


def announce(db: Database) -> bool:
    """Whether any is due. If no run comes for it, as when the DAG is paused, it falls due again."""
    if not any(debt.is_due for debt in owed(db)):
        return False
    with _changing(db) as debts:
        for debt in [debt for debt in debts if debt.is_due]:
            if due := claims.next_try(debt.since):
                debt.due_at, debt.is_announced = due, True
            else:
                debts.remove(debt)
        return bool(debts)


def claim(db: Database, run: str) -> None:
    """Give the run one announced debt, unless it has one. The others need runs of their own."""
    with _changing(db) as debts:
        waiting = [debt for debt in debts if debt.is_announced]
        if waiting and all(debt.claimed_by != run for debt in debts):
            waiting[0].claimed_by = run
            for debt in waiting:
                debt.due_at, debt.is_announced = now(), False


def _load(connection: Connection) -> list[Debt]:
    return [Debt.model_validate(each) for each in marks.get(connection, _MARK) or []]


@contextmanager
def _changing(db: Database) -> Iterator[list[Debt]]:
    with db.write() as tx:
        yield (debts := _load(tx))
        marks.keep(tx, _MARK, [debt.model_dump(mode="json") for debt in debts])
