"""The sensors' trigger. It only waits, since the triggerer is shared by all DAGs."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Protocol

from airflow.sdk import Context
from airflow.triggers.base import BaseTrigger, TriggerEvent

from nightdesk.project import Project


class Watch(Protocol):
    def wait(self, stop: threading.Event) -> None:
        """In the triggerer. Blocks until collecting is worth a try, or it is told to stop."""

    def collect(self, project: Project, context: Context) -> object:
        """In the task. Does the work, and returns something false if the sensor must wait on."""


def load_watch(name: str, arguments: dict[str, Any]) -> Watch:
    # Here, so that the DAG processor does not import the jobs' libraries.
    from nightdesk.orchestration.results_watch import ResultsWatch
    from nightdesk.orchestration.store_watch import StoreWatch
    from nightdesk.orchestration.watches import LandingWatch, MailboxWatch

    watches: dict[str, Any] = {
        "mailbox": MailboxWatch,
        "landing": LandingWatch,
        "store": StoreWatch,
        "results": ResultsWatch,
    }
    watch: Watch = watches[name](**arguments)
    return watch


class WatchTrigger(BaseTrigger):
    def __init__(self, watch: str, arguments: dict[str, Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.watch, self.arguments = watch, arguments

    def serialize(self) -> tuple[str, dict[str, Any]]:
        name = f"{__name__}.{type(self).__name__}"
        return name, {"watch": self.watch, "arguments": self.arguments}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        stop = threading.Event()
        # A thread of its own: this blocks for hours, and asyncio's pool is shared by all triggers.
        pool = ThreadPoolExecutor(1)
        try:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(pool, copy_context().run, self._wait, stop)
        finally:
            stop.set()
            pool.shutdown(wait=False)
        yield TriggerEvent({})

    def _wait(self, stop: threading.Event) -> None:
        load_watch(self.watch, self.arguments).wait(stop)
