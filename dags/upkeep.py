"""Removes old pages, outbox mail, extracts, logs and runs, each morning.

`[keep]` in nightdesk.toml says how long each stays. Mails, creators' files and all that tells a
duplicate stay for good. Old runs are removed by the scheduler, just after this one succeeds.

If the task is red, nothing is harmed, and tomorrow's run catches up. Its log names the cause.
"""

from airflow.sdk import DAG, task

from nightdesk.orchestration.context import task_project
from nightdesk.orchestration.schedules import common

with DAG("upkeep", schedule="20 4 * * *", max_active_runs=1, **common(__doc__)):

    @task
    def tidy() -> None:
        from nightdesk.orchestration.upkeep import remove_old_logs
        from nightdesk.upkeep import retention

        with task_project() as project:
            try:
                remove_old_logs(project)  # first: on a full disk, the rest needs the room
            finally:
                retention.tidy(project)

    tidy()
