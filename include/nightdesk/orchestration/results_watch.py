"""What watch_results waits for in the trigger, and what its task then does."""

import logging
import threading

from airflow.sdk import Context

from nightdesk.orchestration import announcements, assets, metrics, runs
from nightdesk.orchestration.context import open_project, this_run
from nightdesk.project import Project
from nightdesk.store import health
from nightdesk.text import counted

log = logging.getLogger(__name__)

_ASSETS = {
    "clipping": assets.CLIPPING_PUBLISHED,
    "file": assets.FILE_PUBLISHED,
    "edition": assets.EDITION_SENT,
}
# The trigger looks once a second. After this many looks, it records its health and reads the
# settings again.
LOOKS_AT_A_TIME = 10


class ResultsWatch:
    def wait(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with open_project("watch_results") as project:
                for _ in range(LOOKS_AT_A_TIME):
                    if project.db.query(announcements.are_due) or stop.wait(1):
                        return
                health.record_success(project.db, health.of_dag("watch_results"))

    def collect(self, project: Project, context: Context) -> bool:
        announcements.settle(project, runs.has_succeeded)
        results = announcements.take(project, this_run())
        for result in results:
            context["outlet_events"][assets.RESULTS].add(_ASSETS[result.kind], result.about)
            metrics.count_mails(result.about.get("mails", {}))
        log.info("%s to announce.", counted(len(results), "result"))
        return bool(results)
