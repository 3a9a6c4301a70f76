"""The resting executor, on a database of Airflow's that no scheduler is using."""

import json
import os
import subprocess
import sys

import pytest

from nightdesk.launcher import airflow_cli, tuning
from nightdesk.launcher.local import LocalAirflow
from tests.newsroom import Newsroom

pytestmark = pytest.mark.airflow

JUST_NOW = "strftime('%Y-%m-%d %H:%M:%f000', 'now')"
CHANGES = {
    "a heartbeat": "UPDATE dag SET last_parsed_time = CURRENT_TIMESTAMP",
    "a schedule falls due": f"UPDATE dag SET next_dagrun_create_after = {JUST_NOW}",
    "a pause": "UPDATE dag SET is_paused = 1",
    "a run for later": "UPDATE dag_run SET state = 'queued', run_after = '2999-01-01 00:00:00'",
    "its time comes": f"UPDATE dag_run SET run_after = {JUST_NOW}",
    "a task is skipped": "UPDATE task_instance SET state = 'skipped'",
    "it is cleared": "UPDATE task_instance SET state = NULL",
    "it is deferred": "UPDATE task_instance SET state = 'deferred'",
    "a trigger fires": "UPDATE task_instance SET state = 'scheduled'",
    "a task is queued": "UPDATE task_instance SET state = 'queued'",
    "it starts": "UPDATE task_instance SET state = 'running'",
    "it ends": "UPDATE task_instance SET state = 'success'",
    "an Asset": "INSERT INTO asset_dag_run_queue VALUES ('upkeep', 1, 1, CURRENT_TIMESTAMP)",
}
TRY = """
import json, os, sqlite3, sys, time
from airflow.cli.cli_parser import get_parser
from airflow.executors.executor_loader import ExecutorLoader

for command in ("db migrate", "dags reserialize", "dags trigger upkeep"):
    arguments = get_parser().parse_args(command.split())
    arguments.func(arguments)
db = sqlite3.connect(os.environ["AIRFLOW_HOME"] + "/airflow.db", isolation_level=None)
db.execute("UPDATE dag SET next_dagrun_create_after = NULL")
db.execute("UPDATE dag_run SET state = 'running'")

executor = ExecutorLoader.load_executor("LocalExecutor")
executor.start()
executor.heartbeat()
began = time.monotonic()
executor.heartbeat()
executor.heartbeat()
assert time.monotonic() - began >= 0.5, "with no news, it must rest ever longer"
ignored = []
for name, change in json.loads(sys.argv[1]).items():
    db.execute(change)
    time.sleep(0.002)
    if not executor._has_news_within(0):
        ignored.append(name)
executor.end()
print(json.dumps(ignored))
"""


def test_another_executor_leaves_the_scheduler_its_own_sleep(desk):
    desk.project.environment["AIRFLOW__CORE__EXECUTOR"] = "LocalExecutor"
    environment = LocalAirflow(desk.project).environment()
    assert "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME" not in environment


def test_on_an_airflow_that_we_do_not_know_nothing_is_tuned(desk, monkeypatch):
    def tuned():
        given = LocalAirflow(desk.project).environment()
        return {k for k, v in given.items() if v.startswith("nightdesk.") or "IDLE_SLEEP" in k}

    assert len(tuned()) == 3
    monkeypatch.setattr(tuning, "version", lambda package: "3.40.0")
    assert tuned() == set()


def test_it_wakes_for_all_that_needs_a_turn_and_its_workers_stop(tmp_path):
    with Newsroom(tmp_path) as desk:
        environment = LocalAirflow(desk.project).environment()
    command = [sys.executable, "-c", TRY, json.dumps(CHANGES)]
    output = subprocess.check_output(command, env=environment, timeout=240)
    assert json.loads(output.splitlines()[-1]) == ["a heartbeat", "a run for later", "it starts"]


KILL_A_WORKER = """
from airflow.executors.executor_loader import ExecutorLoader

executor = ExecutorLoader.load_executor("LocalExecutor")
executor.start()
(worker,) = executor.workers.values()
worker.kill()
worker.join()
executor.heartbeat()
"""


def test_it_stops_the_scheduler_when_a_worker_dies_before_the_first_turn(tmp_path):
    with Newsroom(tmp_path) as desk:
        desk.set(airflow__workers=1)
        environment = LocalAirflow(desk.project).environment()
    command = [sys.executable, "-c", KILL_A_WORKER]
    done = subprocess.run(command, env=environment, timeout=240, capture_output=True, text=True)
    assert (done.returncode, "A worker has died" in done.stdout + done.stderr) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="scheduling policies are Linux's")
def test_a_scheduling_policy_that_the_user_chose_is_kept(tmp_path):
    (tmp_path / "airflow.py").write_text(
        "import os\n"
        "for generation in 'worker', 'task':\n"
        "    if os.fork():\n"
        "        os.wait()\n"
        "        break\n"
        "    print(os.sched_getscheduler(0), flush=True)\n"
    )

    def policies(option):
        launch = ["chrt", option, "0", *airflow_cli.AIRFLOW, "scheduler"]
        printed = subprocess.check_output(launch, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        return list(map(int, printed.split()))

    assert policies("--other") == [os.SCHED_BATCH, os.SCHED_OTHER]
    assert policies("--batch") == [os.SCHED_BATCH, os.SCHED_BATCH]
