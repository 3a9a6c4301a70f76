"""Removes our DAGs' old runs from Airflow's database, which no task may reach."""

import logging
import time
from datetime import datetime, timedelta

from nightdesk.clock import now
from nightdesk.launcher import airflow_cli
from nightdesk.outcomes import explain
from nightdesk.project import Project
from nightdesk.store import health
from nightdesk.upkeep import problems
from nightdesk.upkeep.dags import DAGS, WATCHERS

log = logging.getLogger(__name__)

HOUR = 3600
# A run's tasks go with it. Each of these tables names the DAG, so other people's rows stay.
TABLES = "dag_run,asset_event,log"


def clean(project: Project) -> None:
    """A failure is recorded, and so becomes a problem that the operator is told of."""
    with health.recording(project.db, problems.OLD_RUNS):
        if not (days := project.settings.keep.airflow_days):
            return
        before, rest = now() - timedelta(days=days), set(DAGS)
        # `db clean` goes by a run's start, and a watcher may have been waiting for that long.
        known = {dag["dag_id"] for dag in airflow_cli.ask(project, "dags", "list")}
        for dag in known.intersection(WATCHERS):
            for run in airflow_cli.ask(project, "dags", "list-runs", dag, "--state", "running"):
                if (began := datetime.fromisoformat(run["start_date"])) < before:
                    _remove(project, {dag}, began - timedelta(seconds=1))
                    rest.discard(dag)
        _remove(project, rest, before)


def clean_daily(project: Project) -> None:
    """For ever. It begins after an hour, so that it does not slow Airflow's start."""
    pause = HOUR
    while True:
        time.sleep(pause)
        try:
            with Project.open(project.home, project.ask_airflow) as as_it_is_now:
                clean(as_it_is_now)
        except Exception as error:
            log.error("Airflow's old runs could not be removed. %s", explain(error))
            pause = HOUR
        else:
            pause = 24 * HOUR


def _remove(project: Project, dags: set[str], before: datetime) -> None:
    airflow_cli.run(
        project,
        *("db", "clean", "--yes", "--skip-archive", "--error-on-cleanup-failure"),
        *("--tables", TABLES, "--dag-ids", ",".join(sorted(dags)), "--batch-size", "200"),
        *("--clean-before-timestamp", before.isoformat()),
        seconds=HOUR,
    )
