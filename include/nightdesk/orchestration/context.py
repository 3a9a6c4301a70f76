"""The user's project, as an Airflow task or trigger sees it."""

import attrs
from airflow.sdk import Connection, get_current_context
from airflow.sdk.exceptions import AirflowNotFoundException

from nightdesk import connections
from nightdesk.outcomes import BadInput
from nightdesk.project import Project


def open_project(actor: str) -> Project:
    project = Project.open()
    project.actor, project.ask_airflow = actor, _ask_airflow
    return project


def task_project() -> Project:
    """Its actor is the path of this task's page in the Airflow UI."""
    ti = get_current_context()["ti"]
    mapped = f"/mapped/{ti.map_index}" if ti.map_index is not None and ti.map_index >= 0 else ""
    return open_project(f"dags/{ti.dag_id}/runs/{ti.run_id}/tasks/{ti.task_id}{mapped}")


def this_run() -> str:
    ti = get_current_context()["ti"]
    return f"{ti.dag_id}/{ti.run_id}"


def _ask_airflow(connection_id: str) -> connections.Connection:
    try:
        found = Connection.get(connection_id)
    except AirflowNotFoundException:
        raise BadInput(
            f'The connection "{connection_id}" is neither in .env nor in Airflow.'
        ) from None
    return connections.from_fields(attrs.asdict(found))
