"""What watch_store waits for in the trigger, and what its task then does."""

import logging
import threading
import time
from contextlib import suppress
from datetime import date
from functools import partial

from airflow.sdk import Asset, Context

from nightdesk.digest import bounces
from nightdesk.digest.editions import schedule, unfinished
from nightdesk.files import job as files
from nightdesk.inbox import spool
from nightdesk.orchestration import assets, metrics, runs
from nightdesk.orchestration.context import open_project
from nightdesk.outcomes import Fault
from nightdesk.pipeline import holding, runner
from nightdesk.press import job as press
from nightdesk.project import Project
from nightdesk.publish import sync
from nightdesk.store import claims, health
from nightdesk.text import counted
from nightdesk.timeouts import within

log = logging.getLogger(__name__)

_JOBS = {"press": (assets.LINKS, press.JOB), "files": (assets.FILES, files.JOB)}
# How often the trigger looks: at the spool, at what is due, and at everything else.
GLANCE_SECONDS, DUE_SECONDS, LOOK_SECONDS = 0.05, 0.5, 5
SPOOL_SECONDS = 5


class StoreWatch:
    def wait(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with open_project("watch_store") as project:
                metrics.report_waiting(project)
                if _has_news(project, stop) or _needs_upkeep(project):
                    return
                health.record_success(project.db, health.of_dag("watch_store"))

    def collect(self, project: Project, context: Context) -> bool:
        if _has_spool(project):
            press.drain_spool(project, lambda raw: bounces.take(project, raw))
        _recover(project)
        due = _announce_due(project)
        for asset in due:
            context["outlet_events"][assets.DUE].add(asset)
        return bool(due)


def _has_news(project: Project, stop: threading.Event) -> bool:
    """Waits up to LOOK_SECONDS for a piped mail, or for an item or a delivery to fall due."""
    kinds = [kind for _, job in _jobs(project) for kind in job.kinds]
    folder = project.spool if _has_spool(project) else None
    until = time.monotonic() + LOOK_SECONDS
    while time.monotonic() < until:
        if claims.any_unannounced(project.db, kinds) or sync.has_work(project):
            return True
        for _ in range(round(DUE_SECONDS / GLANCE_SECONDS)):
            if (folder and spool.waiting(folder)) or stop.wait(GLANCE_SECONDS):
                return True
    return False


def _needs_upkeep(project: Project) -> bool:
    """Airflow is asked only about what the store shows to be unfinished."""
    return (
        any(holding.has_outdated(project, job) for _, job in _jobs(project))
        or not all(map(runs.is_running, claims.quiet_runs(project.db, runner.QUIET)))
        or (_has_digest(project) and _digest_needs_upkeep(project))
    )


def _digest_needs_upkeep(project: Project) -> bool:
    is_due = any(send.is_due for send in unfinished.owed(project.db))
    return is_due or unfinished.needs_review(
        project, runs.is_running, partial(_night_failed, project)
    )


def _recover(project: Project) -> None:
    """Take back the work of runs that have ended, and look again at what is held."""
    runner.free_abandoned(project, runs.is_running)
    if _has_digest(project):
        unfinished.review(project, runs.is_running, partial(_night_failed, project))
    for _, job in _jobs(project):
        holding.reconsider(project, job)


def _announce_due(project: Project) -> list[Asset]:
    due = [(asset, claims.announce(project.db, job.kinds)) for asset, job in _jobs(project)]
    log.info("%s due.", counted(sum(count for _, count in due), "item is", "items are"))
    due.append((assets.DIGEST_OWED, _has_digest(project) and unfinished.announce(project.db)))
    due.append((assets.POSTS, sync.announce(project)))
    return [asset for asset, count in due if count]


def _jobs(project: Project) -> list[tuple[Asset, runner.Job]]:
    return [job for name, job in _JOBS.items() if name in project.settings.site.jobs]


def _has_digest(project: Project) -> bool:
    return "digest" in project.settings.site.jobs


def _night_failed(project: Project, day: date) -> bool:
    start, _ = schedule.hours_of(project.settings, day)
    return runs.has_failed_on("nightly_digest", start)


def _has_spool(project: Project) -> bool:
    """One that is gone is a problem of its own, and must not stop the rest of the work."""
    with suppress(Fault, OSError), health.recording(project.db, "spool"):
        return bool(within(SPOOL_SECONDS, "The spool", lambda: project.spool))
    return False
