"""Signs in the store that something which should be happening is not."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from nightdesk.clock import now
from nightdesk.project import Project
from nightdesk.store import items, marks, queries

OVERDUE = timedelta(minutes=2)
# Beyond the time between two looks at the mailbox.
UNWATCHED = timedelta(minutes=10)


@dataclass(frozen=True)
class Lapse:
    name: Literal["overdue", "mailbox", "no alert"]
    words: str


def lapses(project: Project) -> Iterator[Lapse]:
    settings = project.settings

    def when(moment: datetime) -> str:
        return f"{moment.astimezone(settings.site.timezone):%H:%M on %d %B}"

    with project.db.read() as connection:
        looked = marks.get(connection, marks.MAILBOX_LOOKED)
        due = [queries.run(connection, "oldest_due", kind=k)[0].due_at for k in items.KINDS]
        alerts = queries.run(connection, "latest_alert")
    if (oldest := min(filter(None, due), default=now())) < now() - OVERDUE:
        yield Lapse("overdue", f"Work has been due since {when(oldest)}. Is Airflow running?")
    if settings.mail.connection and not looked:
        yield Lapse("mailbox", "The mailbox has not been looked at yet.")
    elif settings.mail.connection and (
        at := datetime.fromisoformat(looked)
    ) < now() - _between_looks(project):
        yield Lapse("mailbox", f"The mailbox has not been looked at since {when(at)}.")
    quiet = timedelta(days=settings.notify.quiet_days)
    if alerts and quiet and (at := alerts[0].arrived_at) < now() - quiet:
        yield Lapse("no alert", f"No alert mail has come since {when(at)}.")


def _between_looks(project: Project) -> timedelta:
    return UNWATCHED + timedelta(seconds=project.settings.mail.poll_seconds)
