"""The parts of upkeep that need Airflow: its notifiers, its task logs and Celery's results."""

import logging
from datetime import timedelta
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from airflow.sdk import conf, get_current_context

from nightdesk.clock import now
from nightdesk.orchestration.context import (
    ask_airflow,
    failing_in_plain_words,
    open_project,
    task_project,
)
from nightdesk.orchestration.schedules import TIMEZONE, send_hour
from nightdesk.outcomes import BadInput, Fault, explain
from nightdesk.paths import require_home
from nightdesk.project import DATABASE_CONNECTION, Project
from nightdesk.store import health
from nightdesk.text import counted
from nightdesk.upkeep import alarms, notices, outage_notice, problems, retention
from nightdesk.upkeep.dags import DAGS

log = logging.getLogger(__name__)


def raise_alarms() -> None:
    """Unlike other tasks, it still has work to do when the project cannot be opened."""
    with failing_in_plain_words():
        try:
            with open_project("raise_alarms") as project:
                _compare_time_zones(project)
                _compare_send_hours(project)
                _compare_stores(project)
                outage_notice.note_working(project)
        except Exception as error:
            outage_notice.tell(require_home(), explain(error), _send)
            raise
    with task_project() as project:
        alarms.raise_alarms(project, partial(_send, project))


def remove_old_logs(project: Project) -> None:
    """Only our own, since this Airflow may have other people's DAGs too."""
    logs = Path(conf.get("logging", "base_log_folder") or "")
    days = project.settings.keep.airflow_days
    folders = [logs / f"dag_id={dag}" for dag in DAGS]
    removed = retention.remove_older(folders, days)
    # The DAG processor starts a folder each day. It is all ours if the project holds it.
    if logs.is_relative_to(project.home):
        removed += retention.remove_older([logs / "dag_processor"], days)
    log.info("Removed %s.", counted(removed, "log file"))


def remove_old_results(project: Project) -> None:
    """Celery keeps a row for each task. Only its own scheduler, which Airflow lacks, removes it."""
    days = project.settings.keep.airflow_days
    is_ours = (conf.get("core", "executor") or "").startswith("nightdesk.")  # as in Compose
    if days and is_ours and (backend := conf.get("celery", "result_backend", fallback="")):
        from celery import Celery

        Celery(backend=backend, changes={"result_expires": timedelta(days=days)}).backend.cleanup()


def _compare_time_zones(project: Project) -> None:
    """Schedules follow Airflow's zone, so that a bad setting cannot move them."""
    zone = project.settings.site.timezone
    differs = now().astimezone(zone).utcoffset() != now().astimezone(TIMEZONE).utcoffset()
    why = f"site.timezone is {zone.key}, but Airflow's [core] default_timezone is {TIMEZONE.name}."
    health.record(project.db, problems.TIME_ZONE, why if differs else "")


def _compare_send_hours(project: Project) -> None:
    hour = project.settings.digest.send_hour
    why = f"digest.send_hour is {hour}, but Airflow's [nightdesk] send_hour is {send_hour()}."
    health.record(project.db, problems.SEND_HOUR, why if hour != send_hour() else "")


def _compare_stores(project: Project) -> None:
    """A store that is SQLite stays so, and a Connection that was made later would be ignored."""
    is_sqlite = project.db.is_sqlite
    try:
        is_ignored = is_sqlite and ask_airflow(DATABASE_CONNECTION)
    except Fault as error:  # the store works, so the notices must still go
        log.warning("%s", error)
        return
    why = (
        f"Airflow has the Connection {DATABASE_CONNECTION}, but this project's store is SQLite. "
        "To move it, back it up and run `nightdesk restore`."
    )
    health.record(project.db, problems.STORE, why if is_ignored else "")


def _send(project: Project, subject: str, body: str) -> None:
    project.ask_airflow = ask_airflow
    (_notify if project.settings.notify.notifier else notices.mail)(project, subject, body)


def _notify(project: Project, subject: str, body: str) -> None:
    settings = project.settings.notify
    try:
        notifier = resolve_name(settings.notifier)(**settings.arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise BadInput(f"notify.notifier cannot be used. {explain(error)}") from None
    # As variables, so that nothing in an item's name is ever run as a template.
    notifier({**get_current_context(), "notice": {"subject": subject, "body": body}})
