"""Counting page views in memory, so that no reader waits for the disk."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError

from nightdesk.clock import today
from nightdesk.project import Project
from nightdesk.store.database import insert
from nightdesk.store.tables import page_views

log = logging.getLogger(__name__)

SAVE_SECONDS = 10


class Views:
    def __init__(self, project: Project) -> None:
        self._project, self._lock = project, threading.Lock()
        self._counted = self._saved = 0

    def count(self) -> None:
        with self._lock:
            self._counted += 1

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Now and then, and once more at the end."""
        ended = threading.Event()

        def keep_saving() -> None:
            while not ended.wait(SAVE_SECONDS):
                self._save()
            self._save()

        saver = threading.Thread(target=keep_saving, daemon=True)
        saver.start()
        try:
            yield
        finally:
            ended.set()
            saver.join()

    def _save(self) -> None:
        if not (views := self._counted - self._saved):
            return
        day, more = today(self._project.settings.site.timezone), page_views.c.views + views
        try:
            with self._project.db.write() as tx:
                row = insert(tx, page_views).values(day=day, views=views)
                tx.execute(row.on_conflict_do_update(index_elements=["day"], set_={"views": more}))
        except SQLAlchemyError as error:
            log.warning("Page views will be saved later. %s", error)
        else:
            self._saved += views
