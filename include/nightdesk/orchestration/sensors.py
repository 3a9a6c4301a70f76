"""Deferrable sensors: they wait in the triggerer, and hold no worker meanwhile."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar

from airflow.sdk import Asset, AssetAlias, BaseSensorOperator, Context

from nightdesk.orchestration import assets
from nightdesk.orchestration.context import task_project
from nightdesk.orchestration.triggers import WatchTrigger, load_watch
from nightdesk.upkeep.dags import WATCHERS


class _WatchSensor(BaseSensorOperator):
    watch: ClassVar[str]
    own_outlets: ClassVar[list[Asset | AssetAlias]]

    def __init__(self, *, timeout: timedelta | float | None = None, **kwargs: Any) -> None:
        super().__init__(timeout=timeout, **kwargs)
        self.has_timeout = timeout is not None  # Airflow's default would end the wait after a week
        self.outlets = [*self.outlets, *self.own_outlets]

    @property
    def arguments(self) -> dict[str, Any]:
        return {}

    def execute(self, context: Context, event: Any = None, began: float = 0) -> Any:
        with task_project(stands_for_dag=self.dag_id in WATCHERS) as project:
            if found := load_watch(self.watch, self.arguments).collect(project, context):
                return found
        began = began or time.time()
        left = timedelta(seconds=max(began + self.timeout - time.time(), 0.001))
        return self.defer(
            trigger=WatchTrigger(self.watch, self.arguments),
            method_name="execute",
            kwargs={"began": began},
            timeout=left if self.has_timeout else None,
        )


class MailboxSensor(_WatchSensor):
    """Waits for mail from `mail.senders`, stores it, and starts press_clippings.

    It returns a list with the `id`, `name` (the subject) and stored `path` of each new mail.

    :param conn_id: An IMAP Connection. By default, the one in `mail.connection`.
    :param folder: The folder to read. By default, the one in `mail.folder`.
    :param timeout: How long to wait. By default there is no limit.
    """

    watch = "mailbox"
    own_outlets = [assets.LINKS]  # noqa: RUF012

    def __init__(self, *, conn_id: str = "", folder: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conn_id, self.folder = conn_id, folder

    @property
    def arguments(self) -> dict[str, Any]:
        return {"conn_id": self.conn_id, "folder": self.folder}


class LandingSensor(_WatchSensor):
    """Waits until a file in a folder is whole, stores it, and starts syndicated_files.

    It returns a list with the `id`, `name` and stored `path` of each new file.

    :param path: The folder. By default, those in `files.folders`.
    :param empty: Whether to remove files from `path` once they are stored.
    :param timeout: How long to wait. By default there is no limit.
    """

    watch = "landing"
    own_outlets = [assets.FILES]  # noqa: RUF012

    def __init__(self, *, path: str | Path = "", empty: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.path, self.empty = str(path), empty

    @property
    def arguments(self) -> dict[str, Any]:
        return {"path": self.path, "empty": self.empty}


class StoreSensor(_WatchSensor):
    """For watch_store alone. It waits for work that falls due."""

    watch = "store"
    own_outlets = [assets.DUE]  # noqa: RUF012


class ResultsSensor(_WatchSensor):
    """For watch_results alone. It waits for posts and editions to announce."""

    watch = "results"
    own_outlets = [assets.RESULTS]  # noqa: RUF012
