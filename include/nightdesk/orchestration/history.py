"""Removes our DAGs' old runs from Airflow's database, which no task may reach.

So the scheduler starts this module as a program, each time that a run of `upkeep` ends.
`airflow db clean` would also remove a watcher's task that has been waiting for that long.
"""

import subprocess
import sys
from datetime import timedelta
from typing import TYPE_CHECKING

from airflow.listeners import hookimpl
from airflow.sdk import conf

from nightdesk.clock import now
from nightdesk.orchestration.names import DAGS
from nightdesk.project import Project

if TYPE_CHECKING:
    from airflow.models import DagRun

AT_A_TIME = 200


@hookimpl
def on_dag_run_success(dag_run: "DagRun", msg: str) -> None:
    if dag_run.dag_id == "upkeep":
        subprocess.Popen([sys.executable, "-m", __name__])


def remove_old_runs(days: int) -> None:
    from airflow.models import DagRun, Log
    from airflow.models.asset import AssetEvent
    from airflow.utils.session import create_session
    from sqlalchemy import delete, func, select

    before = now() - timedelta(days=days)
    # The scheduler goes by a DAG's last scheduled run, and without it would do that day again.
    scheduled = select(func.max(DagRun.id)).filter_by(run_type="scheduled").group_by(DagRun.dag_id)
    ended = DagRun.state.in_(["success", "failed"]), DagRun.end_date < before
    for table, tests in (
        (DagRun, (DagRun.dag_id.in_(DAGS), DagRun.id.not_in(scheduled), *ended)),
        (AssetEvent, (AssetEvent.source_dag_id.in_(DAGS), AssetEvent.timestamp < before)),
        (Log, (Log.dag_id.in_(DAGS), Log.dttm < before)),
    ):
        ids = [0]
        while ids:  # in short transactions; a run's tasks go with it
            with create_session() as session:
                ids = list(session.scalars(select(table.id).where(*tests).limit(AT_A_TIME)))
                session.execute(delete(table).where(table.id.in_(ids)))


def remove_old_results(days: int) -> None:
    """Celery keeps a row for each task. Only its own scheduler, which Airflow lacks, removes it."""
    if backend := conf.get("celery", "result_backend", fallback=""):
        from celery import Celery

        Celery(backend=backend, changes={"result_expires": timedelta(days=days)}).backend.cleanup()


if __name__ == "__main__" and (kept := Project.open().settings.keep.airflow_days):
    remove_old_runs(kept)
    remove_old_results(kept)
