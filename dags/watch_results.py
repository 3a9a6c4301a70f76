"""Gives each published post and each sent edition its Asset event, for your own DAGs to follow.

One run is always open, with its task *deferred*. If the task is red, its log names a bad setting
or a database that cannot be reached. While this DAG is paused, publishing goes on and the events
wait.
"""

from airflow.sdk import DAG

from nightdesk.orchestration.schedules import dag_arguments
from nightdesk.orchestration.sensors import ResultsSensor

with DAG(**dag_arguments("watch_results", __doc__, schedule="@continuous"), max_active_runs=1):
    ResultsSensor(task_id="new_results", do_xcom_push=False)
