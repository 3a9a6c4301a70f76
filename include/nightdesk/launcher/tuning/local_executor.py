"""The LocalExecutor of `nightdesk run`. It lets the scheduler rest until a turn is of use.

Airflow's scheduler sleeps for a fixed time between turns. A short sleep costs CPU all night, and
a long one holds up each item at each step. One query for news is far cheaper than a turn.
"""

import os
import time
from typing import Any

import psutil
from airflow import settings
from airflow.executors import local_executor
from airflow.models.asset import AssetDagRunQueue
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from airflow.sdk.execution_time import supervisor  # noqa: F401  # else each worker imports it anew
from airflow.sdk.listener import get_listener_manager
from sqlalchemy import ScalarSelect, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import functions

# The longest rest bounds the delay of whatever NEWS misses, such as the time for a retry.
SHORTEST_REST, LONGEST_REST = 0.1, 5.0
# Seconds between two queries for news: soon after a change, and in the longest rest.
BUSY_POLL, IDLE_POLL = 0.03, 0.2
CROWD, BUSY_PERCENT = 6 * (psutil.cpu_count() or 1), 70


def _count(table: type, *conditions: Any) -> ScalarSelect[int]:
    return select(func.count()).select_from(table).where(*conditions).scalar_subquery()


NEWS = select(
    _count(TaskInstance, TaskInstance.state.is_(None)),
    _count(TaskInstance, TaskInstance.state == "scheduled"),
    _count(TaskInstance, TaskInstance.state.in_(["queued", "running"])),
    _count(DagRun, DagRun.state == "queued", DagRun.run_after <= func.now()),
    _count(DagModel, ~DagModel.is_paused, DagModel.next_dagrun_create_after <= func.now()),
    _count(AssetDagRunQueue),
)


@compiles(functions.now, "sqlite")
def _exactly_now(*_: Any, **__: Any) -> str:
    """CURRENT_TIMESTAMP is in whole seconds, so each new run would wait for the next one."""
    return "strftime('%Y-%m-%d %H:%M:%f', 'now')"


class LocalExecutor(local_executor.LocalExecutor):
    """It keeps the name by which Airflow and DAGs know it."""

    _rest = SHORTEST_REST
    _counts: Any = None

    def start(self) -> None:
        get_listener_manager()  # looks through all packages, so better once than in each task
        super().start()
        self._worker_pids = set(self.workers)

    def heartbeat(self) -> None:
        """The scheduler calls this in each turn, outside any transaction."""
        super().heartbeat()
        self._exit_if_a_worker_has_died()
        self._leave_busy_cores_to_the_tasks()
        has_news = self._has_news_within(self._rest)
        self._rest = SHORTEST_REST if has_news else min(4 * self._rest, LONGEST_REST)

    def end(self) -> None:
        """Airflow sends too few stop messages if a worker obeys one while it is still counting."""
        for _ in self.workers:
            self.activity_queue.put(None)
        super().end()

    def _exit_if_a_worker_has_died(self) -> None:
        """An idle one may die holding the lock on their queue. Then none gets a task again."""
        if self._worker_pids - self.workers.keys():
            self.log.error("A worker has died. The scheduler stops, and is started afresh.")
            os._exit(1)  # a clean stop would wait for the other workers
        self._worker_pids = set(self.workers)

    def _leave_busy_cores_to_the_tasks(self) -> None:
        """A turn examines every waiting task again, and could only add to the crowd."""
        deadline = time.monotonic() + LONGEST_REST
        while len(self.running) > CROWD and time.monotonic() < deadline:
            if psutil.cpu_percent(0.2) < BUSY_PERCENT:
                return
            self.sync()

    def _has_news_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (self._counts_have_changed() or self.event_buffer):
            if time.monotonic() >= deadline:
                return False
            time.sleep(IDLE_POLL if seconds == LONGEST_REST else BUSY_POLL)
            if self.running:
                self.sync()
        return True

    def _counts_have_changed(self) -> bool:
        with settings.get_engine().connect() as connection:
            before, self._counts = self._counts, connection.execute(NEWS).one()
        return bool(before != self._counts)
