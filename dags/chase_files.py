"""Pulls files from the remote sources, and reports missed deadlines, every ten minutes.

Pulled files go into the store, where watch_store finds them. If `pull` is red, its log names the
sources that failed; the others were read. If `deadlines` is red, a notice could not be sent, and
the next run tries again. `nightdesk status` lists what is late.
"""

from airflow.sdk import DAG, task

from nightdesk.orchestration.context import task_project
from nightdesk.orchestration.schedules import common

with DAG("chase_files", schedule="*/10 * * * *", max_active_runs=1, **common(__doc__, "files")):

    @task
    def pull() -> None:
        from nightdesk.files.remote import pulls

        with task_project() as project:
            pulls.pull_all(project)

    @task
    def deadlines() -> None:
        from nightdesk.files.deadlines import raise_alarms

        with task_project() as project:
            raise_alarms(project)

    pull()
    deadlines()
