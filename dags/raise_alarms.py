"""Tells the operator of each problem once, every ten minutes.

It looks for items that have failed for good, a mailbox that is not being read, days with no alert,
missed deadlines, an incomplete digest and a disk that is nearly full. `[notify]` in nightdesk.toml
says who is told.

If the task is red, a notice could not be sent. Its log has it, and the next run tries again.
"""

from airflow.sdk import DAG, task

from nightdesk.orchestration.context import task_project
from nightdesk.orchestration.schedules import common

with DAG("raise_alarms", schedule="5-55/10 * * * *", max_active_runs=1, **common(__doc__)):

    @task
    def look() -> None:
        from nightdesk.orchestration.upkeep import tell_of_problems

        with task_project() as project:
            tell_of_problems(project)

    look()
