import json
import re
import subprocess
import sys

import pytest

from nightdesk import connections
from nightdesk.upkeep.dags import DAGS
from tests.newsroom import ROOT

pytestmark = pytest.mark.airflow

URIS = [
    "imap://me%40example.org:p%2Fw@mail.example.org:993?tls=starttls&ca_file=%2Fa%20b",
    "https://editor:abcd%20efgh@example.org/blog",
    "http://https://editor:pw@example.org:8443/blog",
    "imap://me@host?__extra__=%7B%22token_url%22%3A%22https%3A%2F%2Fa%22%7D",
]
# In a process of its own, because importing Airflow takes over logging and makes a home folder.
ASK_AIRFLOW = """
import json, runpy, sys
from pathlib import Path
import attrs
from airflow.sdk import Connection
from airflow.sdk.definitions._internal.contextmanager import DagContext

DagContext.current_autoregister_module_name = "__main__"
for path in Path(sys.argv[1]).glob("*.py"):
    runpy.run_path(path)
dags = {
    dag.dag_id: {
        "runbook": dag.doc_md,
        "is_scheduled": dag.schedule is not None,
        "params": list(dag.params),
        "macros": dag.user_defined_macros,
        "places": {t.task_id: [t.queue, t.pool] for t in dag.tasks},
        "retries": {t.task_id: t.retries for t in dag.tasks},
        "unlimited": [t.task_id for t in dag.tasks if not t.execution_timeout],
    }
    for dag, _ in DagContext.autoregistered_dags
}
uris = [attrs.asdict(Connection.from_uri(uri, "x")) for uri in sys.argv[2:]]
print(json.dumps({"dags": dags, "uris": uris}))
"""


def ask_airflow(home, **variables):
    command = [sys.executable, "-c", ASK_AIRFLOW, ROOT / "dags", *URIS]
    output = subprocess.check_output(command, cwd=home, env={"AIRFLOW_HOME": home, **variables})
    return json.loads(output.splitlines()[-1])


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    """Run with no project, as when its settings cannot be read. Every DAG must still be there."""
    return ask_airflow(tmp_path_factory.mktemp("airflow"))


def test_only_the_chosen_jobs_are_installed_and_only_what_is_set_up_is_scheduled(tmp_path):
    (tmp_path / "nightdesk.toml").write_text('site.jobs = ["press"]')
    own = {
        "AIRFLOW__NIGHTDESK__LINK_FETCH_POOL": "web",
        "AIRFLOW__NIGHTDESK__LINK_PARSE_QUEUE": "q",
    }
    dags = ask_airflow(tmp_path, **own)["dags"]
    scheduled = {name for name, dag in dags.items() if dag["is_scheduled"]}
    watchers = {"watch_store", "watch_results"}
    assert scheduled == {"press_clippings", "sync_targets", "upkeep", *watchers}
    assert dags.keys() - scheduled == {
        *("watch_mailbox", "poll_feeds", "weekly_report", "follow_drafts", "raise_alarms"),
        "incremental_backup",
    }
    places = dags["press_clippings"]["places"]
    assert (places["link.fetch"], places["link.parse"]) == (
        ["default", "web"],
        ["q", "default_pool"],
    )


def test_each_file_is_one_dag_with_a_runbook_retries_and_time_limits(answer):
    assert sorted(answer["dags"]) == sorted(path.stem for path in (ROOT / "dags").glob("*.py"))
    assert sorted(answer["dags"]) == sorted(DAGS)
    for dag in answer["dags"].values():
        assert re.search(r"\b(is|A) red\b", dag["runbook"])
        assert (dag["unlimited"], dag["is_scheduled"], dag["macros"]) == ([], True, None)
        # A report only reads the ledger, and a delivery is retried by a later run.
        assert {name for name, count in dag["retries"].items() if not count} <= {
            "report",
            "deliver",
        }


def test_a_stage_is_spared_the_parameters_that_claim_reads(answer, tmp_path):
    stage = {"_AIRFLOW_PARSING_CONTEXT_TASK_ID": "link.parse"}
    assert ask_airflow(tmp_path, **stage)["dags"]["press_clippings"]["params"] == []
    assert answer["dags"]["press_clippings"]["params"] == ["links"]


def test_we_read_a_connection_as_airflow_does(answer):
    ours = [connections.from_environment("x", {"AIRFLOW_CONN_X": uri}) for uri in URIS]
    assert ours == [connections.from_fields(fields) for fields in answer["uris"]]


# Airflow's own timetable, asked each hour as its scheduler would. Prints each run's edition.
ASK_TIMETABLE = """
from unittest import mock
import pendulum
from airflow.timetables.base import TimeRestriction
from nightdesk.orchestration import assets, schedules

for first in (pendulum.datetime(2026, 3, 26), pendulum.datetime(2026, 10, 22)):
    for old, new in [(0, 7), (7, 0), (0, 23), (23, 1), (1, 1), (2, 0)]:
        for change in (51, 58, 73):
            last, days = None, []
            for passed in range(3, 150):
                moment, hour = first.add(hours=passed), old if passed < change else new
                timetable = schedules.on_asset_and_daily(assets.DIGEST_OWED, hour).timetable
                with mock.patch("airflow.timetables.interval.utcnow", lambda: moment):
                    run = timetable.next_dagrun_info(
                        last_automated_data_interval=last,
                        restriction=TimeRestriction(schedules.SINCE, None, catchup=False),
                    )
                if run.run_after <= moment:
                    last = run.data_interval
                    days.append(schedules.edition_day(last.end).toordinal())
            print("days", *days)
"""


def test_no_change_of_the_send_hour_or_the_clocks_skips_a_days_edition(tmp_path):
    settings = {"AIRFLOW_HOME": tmp_path, "AIRFLOW__CORE__DEFAULT_TIMEZONE": "Europe/London"}
    output = subprocess.check_output([sys.executable, "-c", ASK_TIMETABLE], env=settings, text=True)
    cases = [list(map(int, line.split())) for line in re.findall("^days (.*)", output, re.M)]
    assert len(cases) == 36
    for days in cases:  # a day that comes up again finds its edition made and sent
        assert days == sorted(days)
        assert sorted(set(days)) == list(range(days[0], days[-1] + 1))
        assert len(set(days)) >= 6
