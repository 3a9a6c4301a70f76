"""Asking Airflow about DAG runs, from a task or a trigger. A run is named "dag_id/run_id"."""

from datetime import datetime

from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance


def is_running(run: str) -> bool:
    """A run that has been deleted counts as ended."""
    return _is_in_state(run, ["queued", "running"])


def has_succeeded(run: str) -> bool:
    return _is_in_state(run, ["success"])


def has_failed_on(dag_id: str, logical_date: datetime) -> bool:
    failed = RuntimeTaskInstance.get_dr_count(
        dag_id, logical_dates=[logical_date], states=["failed"]
    )
    return bool(failed)


def _is_in_state(run: str, states: list[str]) -> bool:
    dag_id, _, run_id = run.partition("/")
    return bool(RuntimeTaskInstance.get_dr_count(dag_id, run_ids=[run_id], states=states))
