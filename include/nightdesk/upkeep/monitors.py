"""Everything that the user has set up, and how often each must succeed.

Nothing here looks for a particular way of failing. What has not succeeded in its time is a problem,
whatever the cause.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta

from nightdesk.clock import now
from nightdesk.project import Project
from nightdesk.publish import registry
from nightdesk.settings import Settings
from nightdesk.store import health
from nightdesk.store.health import Health
from nightdesk.upkeep import dags

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
# A success may be this late, or a twelfth of its interval if that is more.
LEEWAY = 5 * MINUTE


@dataclass(frozen=True)
class Monitor:
    name: str  # in the table `health`
    label: str
    subject: str  # of its notice
    dag: str  # the one that it makes red
    # Empty if that DAG has a monitor of its own, which says once for all that it has stopped.
    every: timedelta | None = None
    # For what is tried so seldom that one failure should not raise a notice.
    least_grace: timedelta = timedelta(0)

    def is_late(self, record: Health) -> bool:
        if self.every is None:
            return False
        since = record.succeeded_at or record.expected_since
        return now() - since > self.every + max(LEEWAY, self.every / 12)


def expected(project: Project, recorded: Collection[str]) -> list[Monitor]:
    """Of the targets, only those that are among the `recorded` names, and are still set up."""
    names = (name.partition(" ")[2] for name in recorded if name.startswith(health.of_target("")))
    targets = [_of_target(name) for name in names if name in registry.names(project)]
    runs = dags.in_use(project)
    others = *_inputs(project.settings), *_outputs(project.settings), *_dags()
    return [*(monitor for monitor in others if runs.get(monitor.dag)), *targets]


def _of_target(name: str) -> Monitor:
    label = registry.label(name)
    return Monitor(health.of_target(name), label, f"{label} cannot be used", "follow_drafts")


def _inputs(settings: Settings) -> Iterator[Monitor]:
    if settings.mail.connection:
        subject = "The mailbox is not being read"
        yield Monitor("mailbox", "The mailbox", subject, "watch_mailbox", 4 * MINUTE)
    yield Monitor("spool", "The spool", "Piped mail is not being read", "watch_store")
    for folder in settings.files.folders:
        label, subject = f"The landing folder {folder.path}", "A landing folder is not being read"
        yield Monitor(f"folder {folder.path}", label, subject, "watch_landing", 2 * MINUTE)
    subject = "A feed or source is not being read"
    for number, url in enumerate(settings.press.feeds, start=1):
        name = health.of_feed(url)
        yield Monitor(name, f"Feed {number}", subject, "poll_feeds", 30 * MINUTE, 2 * HOUR)
    for source in settings.files.sources:
        name, label = f"source {source.name}", f"The source {source.name}"
        yield Monitor(name, label, subject, "chase_files", 10 * MINUTE, 2 * HOUR)
    for board in settings.digest.boards:
        name, label = f"board {board.name}", f"The board {board.name}"
        yield Monitor(name, label, "A board cannot be read", "raise_alarms")
    if settings.digest.bounce_connection:
        label, subject = "The mailbox for bounces", "Bounces are not being read"
        yield Monitor("bounces", label, subject, "read_bounces", HOUR, 3 * HOUR)


def _outputs(settings: Settings) -> Iterator[Monitor]:
    if settings.smtp.connection:
        yield Monitor("relay", "The mail relay", "The relay cannot be reached", "raise_alarms")
    if settings.report.to:
        name, subject = health.of_dag("weekly_report"), "A DAG is not succeeding"
        yield Monitor(name, "The DAG weekly_report", subject, "weekly_report", HOUR, 3 * HOUR)
    if settings.backup.folder:
        subject = "Backups are not being made"
        yield Monitor("backup", "The nightly backup", subject, "upkeep", DAY)
        yield Monitor("journal", "The journal of opt-outs", subject, "raise_alarms")


def _dags() -> Iterator[Monitor]:
    """The other DAGs have work only for the things above, and those show how they are doing."""
    intervals = {
        "watch_store": 2 * MINUTE,
        "watch_results": 2 * MINUTE,
        "raise_alarms": 10 * MINUTE,
        "follow_drafts": 10 * MINUTE,
        "incremental_backup": 10 * MINUTE,
    }
    for dag in ("press_clippings", "syndicated_files", "nightly_digest", "upkeep", *intervals):
        label, every = f"The DAG {dag}", intervals.get(dag, DAY)
        yield Monitor(health.of_dag(dag), label, "A DAG is not succeeding", dag, every)
