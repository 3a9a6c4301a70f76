from unittest import mock

import pytest

from nightdesk.clock import now
from nightdesk.orchestration.local import LocalAirflow, free_port
from tests.newsroom import Newsroom
from tests.servers.base import eventually

DAG = "dags/press_clippings"


class Shift:
    """A running Airflow, and the project that it serves."""

    def __init__(self, desk, airflow):
        self.desk, self.airflow, self.api = desk, airflow, airflow.api

    def runs(self, **query):
        return self.api("GET", f"{DAG}/dagRuns", limit=100, **query)["dag_runs"]

    def tasks(self, run):
        return self.api("GET", f"{DAG}/dagRuns/{run}/taskInstances", limit=100)["task_instances"]

    def log(self, task):
        path = f"{DAG}/dagRuns/{task['dag_run_id']}/taskInstances/{task['task_id']}"
        lines = self.api("GET", f"{path}/logs/{task['try_number']}", map_index=task["map_index"])
        return "\n".join(line["event"] for line in lines["content"])

    def run_of(self, link, stage="fetch"):
        """The run in which the link first reached a stage."""
        entry = next(entry for entry in self.desk.history(link) if entry.stage == stage)
        return entry.actor.split("/")[3]

    def clear(self, run, **which):
        order = {"dag_run_id": run, "dry_run": False, "only_failed": False, **which}
        self.api("POST", f"{DAG}/clearTaskInstances", order)

    def until(self, condition):
        """Wait for it, and then for every run to end."""
        eventually(condition, 150, what=self._latest)
        eventually(lambda: not self.runs(state=["queued", "running"]), 150, what=self._latest)

    def _latest(self):
        return [item.standing for item in self.desk.items("mail")[-3:] + self.desk.links()[-10:]][
            ::-1
        ]


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    with Newsroom(tmp_path_factory.mktemp("night shift")) as desk:
        # Not UTC, and far enough from midnight that the day cannot change during a test.
        zone = f"Etc/GMT{now().hour - 12 or -3:+}"
        desk.set(airflow__port=free_port(), site__timezone=zone)
        quick_retries = {"AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1"}
        with (
            mock.patch.dict(desk.project.environment, quick_retries),
            LocalAirflow(desk.project) as airflow,
        ):
            yield Shift(desk, airflow)
