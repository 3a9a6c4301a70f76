"""A running Airflow for each side of a benchmark, one at a time."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from sqlalchemy import func, select

from benchmarks.harness import require, scratch_project
from nightdesk.launcher.local import LocalAirflow, free_port
from nightdesk.project import Project
from nightdesk.store.items import table
from nightdesk.store.tables import deliveries, posts
from nightdesk.upkeep.dags import DAGS

# Of our settings, those without which no Airflow would run here.
_NEEDED = "DAGS_FOLDER EXAMPLES PAUSED_AT_CREATION _KEY _SECRET _FILE _URL __HOST __PORT"


class OneDagAirflow(LocalAirflow):
    """Set up as ours is, but with one DAG from benchmarks/plain."""

    def __init__(self, project: Project, dag_file: str) -> None:
        super().__init__(project)
        self._dag_file = dag_file

    def environment(self) -> dict[str, str]:
        here = Path(__file__).parent
        return super().environment() | {
            "AIRFLOW__CORE__DAGS_FOLDER": str(here / "plain" / self._dag_file),
            "PYTHONPATH": str(here.parent),
        }

    def start_run(self, **conf: str) -> str:
        order = {"logical_date": None, "conf": conf}
        return "dags/plain/dagRuns/" + str(
            self.api("POST", "dags/plain/dagRuns", order)["dag_run_id"]
        )

    def finish(self, run: str) -> None:
        wait(lambda: self.api("GET", run)["state"] in ("success", "failed"), pause=1)


class PlainAirflow(OneDagAirflow):
    """On Airflow's default settings."""

    def command(self, *arguments: str) -> list[str]:
        return [sys.executable, "-m", "airflow", *arguments]

    def environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in super().environment().items()
            if not name.startswith("AIRFLOW__") or name.endswith(tuple(_NEEDED.split()))
        }
        return kept | {
            "AIRFLOW__CORE__LAZY_LOAD_PLUGINS": "True",
            "AIRFLOW_CONN_FS_DEFAULT": "fs://",
        }


@contextmanager
def ours(
    settings: str, prepare: Callable[[Project], object]
) -> Iterator[tuple[Project, LocalAirflow]]:
    with scratch_project(f"airflow.port = {free_port()}\n{settings}") as project:
        prepare(project)
        with LocalAirflow(project) as airflow:
            await_first_runs(airflow)
            yield project, airflow


@contextmanager
def nightdesk_run(
    settings: str, *prepare: Callable[[Project], object]
) -> Iterator[tuple[Project, psutil.Process]]:
    """As a user starts it, and so with the reader pages."""
    ports = f"airflow.port = {free_port()}\ndigest.port = {free_port()}\n"
    with scratch_project(ports + settings) as project:
        for each in prepare:
            each(project)
        command = [sys.executable, "-m", "nightdesk", "run"]
        run = psutil.Popen(command, cwd=project.home, stdout=subprocess.PIPE)
        try:
            require(any(b"Ctrl-C" in line for line in run.stdout), "it did not start")
            await_first_runs(LocalAirflow(project))
            yield project, run
        finally:
            run.terminate()
            run.wait()


@contextmanager
def plain(
    dag_file: str, kind: type[OneDagAirflow] = PlainAirflow
) -> Iterator[tuple[Path, OneDagAirflow]]:
    with scratch_project(f"airflow.port = {free_port()}") as project:
        airflow = kind(project, dag_file)
        with airflow:
            wait(lambda: airflow.api("GET", "dags")["total_entries"], pause=1)
            time.sleep(5)
            yield project.home, airflow


def await_first_runs(airflow: LocalAirflow) -> None:
    wait(lambda: airflow.api("GET", "dags")["total_entries"] == len(DAGS), pause=1)
    time.sleep(5)
    settle(airflow)


def settle(airflow: LocalAirflow, rest: float = 2) -> None:
    """Until the watchers are waiting, and nothing else is under way."""
    listed = airflow.api("GET", "dags")["dags"]
    watchers = sum(dag["timetable_summary"] == "@continuous" for dag in listed)

    def is_idle() -> bool:
        states = ["scheduled", "queued", "running", "deferred"]
        tasks = airflow.api("GET", "dags/~/dagRuns/~/taskInstances", state=states)["task_instances"]
        runs = airflow.api("GET", "dags/~/dagRuns", state=["queued", "running"])["total_entries"]
        return [task["state"] for task in tasks] == ["deferred"] * runs and runs == watchers

    wait(is_idle, pause=1)
    time.sleep(rest)


def published(project: Project) -> int:
    """Less those whose post has yet to reach a target."""
    undelivered = select(deliveries.c.post_id).where(deliveries.c.due_at.is_not(None))
    behind = select(posts.c.id).where(posts.c.sync_at.is_not(None)).union(undelivered).subquery()
    with project.db.read() as connection:
        count = connection.scalar(select(func.count()).where(table.c.state == "published")) or 0
        return count - (connection.scalar(select(func.count()).select_from(behind)) or 0)


def usage(tops: list[psutil.Process]) -> tuple[float, float]:
    """CPU seconds so far, those of ended children too; and megabytes, shared pages counted once."""
    seconds = megabytes = 0.0
    for process in (each for top in tops for each in (top, *top.children(recursive=True))):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
            megabytes += process.memory_full_info().pss / 1e6
    return seconds, megabytes


def wait(condition: Callable[[], object], pause: float = 0.1) -> None:
    """It looks ever less often, so that looking takes nothing from a long run."""
    began = time.monotonic()
    while not condition():
        require((seconds := time.monotonic() - began) < 1800, "it did not finish")
        time.sleep(max(pause, seconds / 200))


def timed(work: Callable[[], object], is_done: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    wait(is_done)
    return time.perf_counter() - began
