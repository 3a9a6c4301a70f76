"""The ids of our DAGs, and which of them a project has a use for."""

from pathlib import Path

from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError

from nightdesk.outcomes import BadInput, Fault
from nightdesk.project import Project
from nightdesk.publish import registry
from nightdesk.store import identity, tables

_OF_JOB = {
    "press": ("press_clippings", "watch_mailbox", "poll_feeds", "weekly_report"),
    "files": ("syndicated_files", "watch_landing", "chase_files"),
    "digest": ("nightly_digest", "read_bounces"),
}
_SHARED = (
    "watch_store",
    "watch_results",
    "sync_targets",
    "follow_drafts",
    "raise_alarms",
    "upkeep",
    "incremental_backup",
)
DAGS = (*_SHARED, *(dag for of_job in _OF_JOB.values() for dag in of_job))
DAILY_DAGS = ("press_clippings", "syndicated_files", "nightly_digest")
WATCHERS = ("watch_mailbox", "watch_landing", "watch_store", "watch_results")


def installed(project: Project) -> set[str]:
    return {*_SHARED, *(dag for job in project.settings.site.jobs for dag in _OF_JOB[job])}


def in_use_now(home: Path | None = None) -> dict[str, bool]:
    with Project.open(home) as project:
        return in_use(project)


def in_use(project: Project) -> dict[str, bool]:
    """Each installed DAG, and whether it has anything set up, so that it should run by itself."""
    settings, notify = project.settings, project.settings.notify
    needs: dict[str, object] = {
        "watch_mailbox": settings.mail.connection,
        "poll_feeds": settings.press.feeds,
        "weekly_report": settings.report.to,
        "watch_landing": settings.files.folders,
        "chase_files": settings.files.sources,
        "read_bounces": settings.digest.bounce_connection,
        "follow_drafts": registry.may_keep_drafts(project),
        "incremental_backup": settings.backup.folder,
    }
    # It has work if there is somebody to tell, a server to try, or anything that can go wrong.
    needs["raise_alarms"] = (
        (notify.to or notify.notifier or notify.heartbeat_url)
        or (settings.smtp.connection or settings.digest.boards)
        or (settings.targets or "://" in settings.storage.public)
        or any(need for dag, need in needs.items() if dag != "watch_landing")
        or _store_is_in_use(project)
    )
    return {dag: bool(needs.get(dag, True)) for dag in installed(project)}


def _store_is_in_use(project: Project) -> bool:
    """This runs while DAG files are parsed, so it neither makes a store nor waits for a server."""
    if not identity.recorded_id(project.home):
        return False
    if identity.is_in_postgres(project.home):
        return True
    contents = tables.items, tables.features, tables.readers
    try:
        return any(project.db.scalar(select(exists().select_from(table))) for table in contents)
    except (BadInput, Fault, DBAPIError):  # somebody must be told of that
        return True
