"""Counting page views in memory, so that no reader waits for the disk."""

import threading

from nightdesk.clock import today
from nightdesk.project import Project
from nightdesk.store.database import insert
from nightdesk.store.tables import page_views

SAVE_SECONDS = 10


class Views:
    def __init__(self, project: Project) -> None:
        self._project, self._lock, self._unsaved = project, threading.Lock(), 0

    def count(self) -> None:
        with self._lock:
            self._unsaved += 1
            if self._unsaved == 1:
                timer = threading.Timer(SAVE_SECONDS, self.save)
                timer.daemon = True
                timer.start()

    def save(self) -> None:
        with self._lock:
            views, self._unsaved = self._unsaved, 0
        if not views:
            return
        day, more = today(self._project.settings.site.timezone), page_views.c.views + views
        with self._project.db.write() as tx:
            row = insert(tx, page_views).values(day=day, views=views)
            tx.execute(row.on_conflict_do_update(index_elements=["day"], set_={"views": more}))
