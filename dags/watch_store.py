"""Starts press_clippings or syndicated_files when anything in the store falls due.

That is: piped mail, an ingested link or feed entry, a pulled file, a postponed fetch, the end of
an embargo, or a held item whose parsers, rules or settings have changed.

It also frees the items of a run that has died, starts nightly_digest when a digest is owed, and
starts sync_targets when a target is behind.

One run is always open, with its task *deferred*. If the task is red, its log names a bad setting
or a database that cannot be reached. While this DAG is paused, those items wait.
"""

from airflow.sdk import DAG

from nightdesk.orchestration.schedules import dag_arguments
from nightdesk.orchestration.sensors import StoreSensor

with DAG(**dag_arguments("watch_store", __doc__, schedule="@continuous"), max_active_runs=1):
    StoreSensor(task_id="work_due", do_xcom_push=False)
