"""What each sensor waits for, and what it then records."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from nightdesk.orchestration.context import open_project
from nightdesk.outcomes import BadInput, Fault
from nightdesk.press import job, spool
from nightdesk.press.mailbox import Mailbox
from nightdesk.project import Project
from nightdesk.store import claims
from nightdesk.text import counted

log = logging.getLogger(__name__)

RECONNECTS = 3
RULES_SECONDS = 5


@dataclass(frozen=True)
class Watch:
    # In the task. Records what has arrived, and says whether there is work for a run.
    collect: Callable[[Project], bool]
    # In the triggerer. Blocks until collecting is worth a try, or it is told to stop.
    wait: Callable[[threading.Event], None]


def _collect_mail(project: Project) -> bool:
    if not project.settings.mail.connection:
        log.info("No mailbox is set (mail.connection in nightdesk.toml). Waiting for one.")
        return False
    arrived = Mailbox(project).collect()
    log.info("%s to read.", counted(arrived, "new mail"))
    return arrived > 0


def _await_mail(stop: threading.Event) -> None:
    failures = 0
    while not stop.is_set():
        began = time.monotonic()
        try:
            with open_project("watch_mailbox") as project:
                settings = project.settings.mail
                if settings.connection:
                    Mailbox(project).wait(stop, lambda: Project.open().settings.mail == settings)  # noqa: B023
                    return
        except (Fault, BadInput) as error:
            failures = failures + 1 if time.monotonic() - began < 60 else 1
            log.warning("%s", error)
            if failures > RECONNECTS:
                return  # the task tries once more, and turns red with the reason
        stop.wait(2**failures if failures else RULES_SECONDS)


def _collect_due(project: Project) -> bool:
    job.drain_spool(project)
    due = claims.announce(project.db, job.KINDS)
    log.info("%s due.", counted(due, "item is", "items are"))
    return due > 0


def _await_due(stop: threading.Event) -> None:
    while not stop.is_set():
        with open_project("watch_store") as project:
            job.reconsider_held(project)
            for _ in range(RULES_SECONDS * 2):
                if spool.waiting(project.spool) or claims.any_unannounced(project.db, job.KINDS):
                    return
                if stop.wait(0.5):
                    return


MAILBOX = Watch(_collect_mail, _await_mail)
STORE = Watch(_collect_due, _await_due)
