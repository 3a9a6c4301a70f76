"""Backfills, notices, backups and retention, on a real scheduler."""

import os
import pty
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Event, Thread
from zoneinfo import ZoneInfo

import pytest

from nightdesk.launcher.local import free_port
from nightdesk.project import Project
from nightdesk.store import posts
from nightdesk.upkeep import problems, restoring
from nightdesk.upkeep.dags import WATCHERS
from tests.dags.conftest import working
from tests.newsroom import Newsroom
from tests.servers.base import eventually

pytestmark = pytest.mark.airflow

ZONE = ZoneInfo("America/New_York")
NOTIFIER = """
from pathlib import Path
from airflow.sdk import BaseNotifier

class ToFile(BaseNotifier):
    template_fields = ("text",)
    def __init__(self, path, text):
        super().__init__()
        self.path, self.text = path, text
    def notify(self, context):
        with Path(self.path).open("a") as file:
            print(self.text, file=file)
"""


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    with Newsroom(tmp_path_factory.mktemp("upkeep")) as desk:
        desk.set(airflow__port=free_port(), site__timezone=ZONE.key)
        (config := desk.home / "var/airflow/config").mkdir(parents=True)  # on Airflow's path
        (config / "our_notifier.py").write_text(NOTIFIER)
        with working(desk, "press_clippings") as shift:
            eventually(lambda: shift.runs(state="success"), 150)
            yield shift


def days(runs):
    starts = (datetime.fromisoformat(run["logical_date"]).astimezone(ZONE) for run in runs)
    return sorted(f"{start:%d %H:%M}" for start in starts)


def run(shift, dag):
    """Trigger it, and wait for its success."""
    name = shift.api("POST", f"dags/{dag}/dagRuns", {"logical_date": None})["dag_run_id"]
    eventually(lambda: shift.api("GET", f"dags/{dag}/dagRuns/{name}")["state"] == "success", 150)


def airflows_database(shift):
    return closing(sqlite3.connect(shift.airflow.folder / "airflow.db", timeout=60))


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("2026-03-07", "2026-03-09"),
        ("2026-03-07T00:00:00.000Z", "2026-03-09T00:00:00.000Z"),
        ("2026-03-07T18:40:00.000Z", "2026-03-10T01:15:00.000Z"),  # picked there, in the daytime
    ],
)
def test_a_backfill_covers_the_days_that_were_meant(shift, first, last):
    order = {"dag_id": "press_clippings", "from_date": first, "to_date": last}
    planned = shift.api("POST", "backfills/dry_run", order)["backfills"]
    assert days(planned) == ["07 00:00", "08 00:00", "09 00:00"]


def test_backfills_are_created_beside_a_busy_writer(shift):
    busy = "UPDATE dag SET description = random() WHERE dag_id = 'poll_feeds'"
    order = {"dag_id": "press_clippings", "from_date": "2026-03-07", "to_date": "2026-03-09"}
    stop = Event()

    def write():
        with airflows_database(shift) as db:
            while not stop.wait(0.01):
                db.execute(busy)
                time.sleep(0.005)
                db.commit()

    (writer := Thread(target=write)).start()
    try:
        shift.api("POST", "backfills", order)
        assert shift.desk.command("backfill", "--files", "2026-03-07").returncode == 0
    finally:
        stop.set()
        writer.join()
    shift.until(lambda: len(shift.runs(run_type="backfill", state="success")) == 3)
    assert days(shift.runs(run_type="backfill")) == ["07 00:00", "08 00:00", "09 00:00"]
    assert days(
        shift.api("GET", "dags/syndicated_files/dagRuns", run_type="backfill")["dag_runs"]
    ) == ["07 00:00"]


def test_at_a_terminal_a_backfill_says_how_many_days_are_done(shift):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "nightdesk", "backfill", "--digest"]
    command += ["2026-02-01", "2026-02-02"]
    subprocess.run(command, cwd=shift.desk.home, stdout=terminal, check=True, timeout=300)
    runs = shift.api("GET", "dags/nightly_digest/dagRuns", run_type="backfill")["dag_runs"]
    assert [run["state"] for run in runs] == ["success"] * 2
    assert os.read(screen, 10_000).decode().splitlines()[-1] == "Days done: 2 of 2"


def test_a_notifier_hears_of_a_problem_once(shift):
    path = shift.desk.home / "told.txt"
    arguments = {"path": str(path), "text": "{{ notice.subject }}"}
    shift.desk.set(
        notify__free_gigabytes=10**6,
        notify__notifier="our_notifier.ToFile",
        notify__arguments=arguments,
    )
    run(shift, "raise_alarms")
    run(shift, "raise_alarms")
    assert path.read_text() == "Nightdesk: The disk is nearly full\n"

    shift.desk.set(site__timezone="Asia/Tokyo")
    run(shift, "raise_alarms")
    shift.desk.set(site__timezone=ZONE.key)
    assert path.read_text().splitlines()[1:] == ["Nightdesk: Airflow is in another time zone"]
    shift.desk.set(digest__send_hour=7)
    shift.api("POST", "connections", {"connection_id": "nightdesk_db", "conn_type": "postgres"})
    run(shift, "raise_alarms")
    shift.desk.set(digest__send_hour=0)
    assert "Airflow has another send hour" in path.read_text()
    assert "The Connection nightdesk_db is not used" in path.read_text()


def test_with_nothing_arriving_each_watcher_is_still_in_its_first_wait(shift):
    def tasks():
        found = shift.api("GET", "dags/~/dagRuns/~/taskInstances", limit=100)["task_instances"]
        return sorted((t["dag_id"], t["state"]) for t in found if t["dag_id"] in WATCHERS)

    # There is no mailbox.
    waiting = [(dag, "deferred") for dag in ("watch_landing", "watch_results", "watch_store")]
    eventually(lambda: tasks() == waiting, 60, tasks)
    for dag in ("poll_feeds", "chase_files", "follow_drafts", "read_bounces", "weekly_report"):
        assert not shift.api("GET", f"dags/{dag}/dagRuns")["dag_runs"]
    assert not shift.api("GET", "dags/~/dagRuns", run_type="asset_triggered")["dag_runs"]


def test_old_runs_and_logs_go_but_not_a_watcher_that_is_still_waiting(shift):
    run(shift, "poll_feeds")
    long_ago = datetime.now(UTC) - timedelta(days=31)
    with airflows_database(shift) as db, db:
        for table in ("dag_run", "task_instance"):
            db.execute(
                f"UPDATE {table} SET start_date = :at, end_date = iif(end_date, :at, NULL)",
                {"at": f"{long_ago:%F %T}"},
            )
    logs = list((shift.airflow.folder / "logs/dag_id=poll_feeds").rglob("*.log"))
    for path in logs:
        os.utime(path, (long_ago.timestamp(),) * 2)

    run(shift, "upkeep")
    assert logs
    assert {path.exists() for path in logs} == {False}
    assert shift.desk.command("clean").returncode == 0
    assert not shift.api("GET", "dags/poll_feeds/dagRuns")["dag_runs"]
    assert len(shift.runs(run_type="scheduled")) == 1
    waiting = shift.api("GET", "dags/watch_landing/dagRuns/~/taskInstances")["task_instances"]
    assert [task["state"] for task in waiting] == ["deferred"]


def test_the_first_incremental_run_makes_a_backup_and_a_later_one_adds_to_it(
    shift, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("backups")
    shift.desk.set(backup__folder=str(folder))
    run(shift, "incremental_backup")
    shift.desk.project.db.apply(posts.forum_named, "Added later")
    run(shift, "incremental_backup")
    home = tmp_path_factory.mktemp("restored")
    (home / "nightdesk.toml").touch()
    restoring.restore(home, min(folder.glob("*.tar")))
    with Project.open(home) as restored:
        assert restored.db.query(posts.find_forum, "Added later")


def test_a_failure_to_remove_old_runs_is_a_problem(shift, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{shift.desk.home}/no/db")
    monkeypatch.setenv("AIRFLOW_HOME", str(shift.airflow.folder))
    assert shift.desk.command("clean").returncode == 1
    subjects = [problem.subject for problem in problems.find(shift.desk.project)]
    assert "Airflow's old runs are not being removed" in subjects
