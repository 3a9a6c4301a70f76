"""Airflow's own command, in a process that is set up to suit it."""

import gc
import os
import runpy
import sys
from contextlib import suppress

_FORK_WORKERS = {"scheduler", "celery"}


def _let_tasks_finish_exiting(parent_of_workers: int) -> None:
    """Otherwise about half of all tasks hold their worker for five seconds after they end.

    An exiting task closes its sockets, which wakes its worker. If that takes the core at once, it
    finds the task still there, and sleeps until the next heartbeat. Under SCHED_BATCH, a process
    that wakes does not take the core from another. That would slow a task's threads, so the tasks
    go back to the usual policy.
    """
    policy = os.SCHED_BATCH if os.getppid() == parent_of_workers else os.SCHED_OTHER
    with suppress(OSError):  # a sandbox may forbid it, which only costs time
        os.sched_setscheduler(0, policy, os.sched_param(0))


if __name__ == "__main__":
    gc.set_threshold(50_000)  # saves a tenth of Airflow's start
    # A policy that the user has chosen, as with chrt or systemd, stays.
    has_usual_policy = sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER
    if has_usual_policy and _FORK_WORKERS.intersection(sys.argv[1:2]):
        main = os.getpid()
        os.register_at_fork(after_in_child=lambda: _let_tasks_finish_exiting(main))
    runpy.run_module("airflow", run_name="__main__", alter_sys=True)
