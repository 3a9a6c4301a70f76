"""Installed outside the checkout, under a path with a space, and run by an ordinary user."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from nightdesk.demo.samples import REGISTER
from nightdesk.launcher import init_project
from nightdesk.launcher.local import COMPONENTS, free_port
from nightdesk.launcher.processes import kill_session
from nightdesk.launcher.rest import Rest
from tests import forks
from tests.files import samples
from tests.newsroom import ROOT, SECRET, alert, nightdesk, story
from tests.servers.base import IS_ROOT, eventually, program, running, server_folder

USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if IS_ROOT else {}
# Root's own Python may be in a home folder that is closed to others.
USUAL_PYTHON, NEWEST_PYTHON = "/usr/bin/python3" if IS_ROOT else sys.executable, "python3.14"
OWN_DAG = "from airflow.sdk import DAG\ndag = DAG('my_own')\n"
STOCK_SETTINGS = f"""
site.jobs = ["press"]
mail = {{ connection = "alerts", secret_address = "{SECRET}" }}
wordpress = {{ connection = "blog", status = "publish" }}
fetch = {{ allow_private = ["127.0.0.1/32"], spacing_seconds = 0 }}
"""
OWN_SENSORS = """
from airflow.sdk import DAG
from nightdesk.orchestration.sensors import LandingSensor, MailboxSensor

with DAG("my_sensors"):
    MailboxSensor(task_id="mail", conn_id="second")
    LandingSensor(task_id="file", path="var/drop", timeout=1, soft_fail=True)
"""


@contextmanager
def users_folder():
    with server_folder() as top:
        (folder := top / "with a space").mkdir()
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        yield folder


@pytest.fixture
def folder():
    with users_folder() as folder:
        yield folder


def uv(folder, *arguments):
    command = [program("uv", "uv", ROOT / ".venv/bin"), "--quiet", *arguments]
    subprocess.run(command, cwd=folder, check=True)


def wheel(folder):
    uv(folder, "build", "--wheel", "--out-dir", "dist", ROOT)
    return next(folder.glob("dist/*.whl"))


def git_url(repository):
    """Of the files as they are now, committed or not."""
    repository.mkdir()
    git = [program("git", "git"), "--git-dir", repository / ".git", "--work-tree", ROOT]
    git += ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in ("init --quiet", "add --all", "commit --quiet --message All"):
        subprocess.run([*git, *step.split()], cwd=ROOT, check=True)
    return f"git+{repository.as_uri()}"


def install(folder, python, *sources):
    uv(folder, "venv", "--python", python, "env")
    shutil.copy(ROOT / "requirements.txt", folder)
    uv(folder, "pip", "install", "--python", "env", "--constraints", "requirements.txt", *sources)
    return folder / "env/bin/nightdesk"


def as_user(folder, **variables):
    own = dict.fromkeys(("HOME", "TMPDIR", "PYTHONPYCACHEPREFIX"), str(folder))
    return {"env": {"PATH": os.defpath, **own, **variables}, **USER}


@pytest.fixture(scope="module")
def installed():
    """The folder in which the wheel is installed."""
    with users_folder() as folder:
        install(folder, USUAL_PYTHON, wheel(folder), "statsd")
        yield folder


@pytest.mark.airflow
def test_from_a_wheel_the_demo_checks_itself_and_leaves_nothing_behind(installed):
    folder = installed
    command = [folder / "env/bin/nightdesk", "demo", "--check"]
    user = as_user(folder, AIRFLOW_CONN_NIGHTDESK_DB="postgres://not-for-the-demo@127.0.0.1:1/x")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **user)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {"clippings": 5, "files": 4, "digests": 3}
    assert not list(folder.glob("nightdesk-demo-*"))
    processes = [each.info for each in psutil.process_iter(["cwd", "cmdline"])]
    assert [each for each in processes if str(folder) in str(each["cwd"])] == []


class StockAirflow:
    """Set up by the manual. Of its own settings, none changes how it runs tasks."""

    def __init__(self, folder, metrics_port):
        self.home, self._bin, port = folder / "airflow", folder / "env/bin", free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = {
            "API__HOST": "127.0.0.1",
            "API__PORT": port,
            "API__BASE_URL": self.url,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__TEST_CONNECTION": "Enabled",
            "METRICS__STATSD_ON": True,
            "METRICS__STATSD_HOST": "127.0.0.1",
            "METRICS__STATSD_PORT": metrics_port,
            "METRICS__METRICS_ALLOW_LIST": "^nightdesk",
        }
        homes = dict.fromkeys(("AIRFLOW_HOME", "NIGHTDESK_HOME"), str(self.home))
        variables = {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
        self._user = {"cwd": folder, **as_user(folder, **homes, **variables)}

    def run(self, name, *arguments):
        command = [self._bin / name, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def started(self):
        self.run("airflow", "db", "migrate")
        with ExitStack() as stack:
            for name, options in COMPONENTS.items():
                command, log = [self._bin / "airflow", name, *options], self.home / f"{name}.log"
                process = stack.enter_context(running(command, log, signal.SIGKILL, **self._user))
                stack.callback(kill_session, process.pid)
            eventually(lambda: Rest(self.url, "", "").healthy() == set(COMPONENTS), 240)
            passwords = self.home / "simple_auth_manager_passwords.json.generated"
            yield Rest(self.url, "admin", json.loads(passwords.read_text())["admin"])


@pytest.fixture
def statsd():
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        yield server


def hear(statsd, heard):
    with suppress(BlockingIOError):
        while True:
            heard.append(statsd.recv(1000).decode().removeprefix("airflow."))
    return heard


@pytest.mark.airflow
def test_from_a_wheel_one_job_runs_in_a_stock_airflow_on_the_connections_in_its_database(
    installed, imap_server, site, new_postgres_database, web, statsd
):
    airflow, heard = StockAirflow(installed, statsd.getsockname()[1]), []
    home, alerts, second = airflow.home, imap_server.account(), imap_server.account()
    airflow.run("nightdesk", "init", home)
    (home / "nightdesk.toml").write_text(STOCK_SETTINGS)
    (home / "dags/my_sensors.py").write_text(OWN_SENSORS)
    shutil.copy(ROOT / "examples/list_clippings.py", home / "dags")
    shutil.copy(REGISTER, home / "register.csv")
    imap = {"conn_type": "imap", "host": "127.0.0.1", "port": imap_server.port}
    imap |= {"password": "secret", "extra": '{"use_ssl": false}'}
    blog = {"connection_id": "blog", "conn_type": "wordpress", "host": site.url, "login": "editor"}
    blog |= {"password": site.passwords["editor"], "extra": '{"ca_file": null}'}
    blog |= {"port": None, "schema": None}  # the form hides them
    store = urlsplit(new_postgres_database())

    with airflow.started() as api:
        forms = requests.get(
            f"{airflow.url}/ui/connections/hook_meta", cookies={"_token": api.token()}
        ).json()
        (form,) = (each for each in forms if each["connection_type"] == "wordpress")
        assert form["standard_fields"]["password"]["title"] == "Application password"
        assert {"imap", "smtp"} <= {each["connection_type"] for each in forms}
        assert api("POST", "connections/test", blog)["status"]
        refused = api("POST", "connections/test", blog | {"password": "wrong"})
        assert (refused["status"], "application password" in refused["message"]) == (False, True)

        postgres = {"conn_type": "postgres", "host": store.hostname, "port": store.port}
        postgres |= {"login": store.username, "password": store.password, "schema": store.path[1:]}
        api("POST", "connections", blog)
        api("POST", "connections", postgres | {"connection_id": "nightdesk_db"})
        for name, account in (("alerts", alerts), ("second", second)):
            api("POST", "connections", imap | {"connection_id": name, "login": account.user})
        airflow.run("nightdesk", "entities", "import", home / "register.csv")
        checked = airflow.run("nightdesk", "check")
        assert re.search(
            r"(?s)Database: postgresql.*Mailbox: Signed in.*WordPress: Signed", checked
        )
        assert not (home / "var/private/nightdesk.db").exists()

        dags = {"my_sensors", "list_clippings", "press_clippings", "watch_mailbox", "poll_feeds"}
        dags |= {"weekly_report", "watch_store", "watch_results", "sync_targets", "follow_drafts"}
        dags |= {"raise_alarms", "upkeep", "incremental_backup"}
        eventually(lambda: {dag["dag_id"] for dag in api("GET", "dags")["dags"]} == dags, 120)
        for dag in dags - {"follow_drafts", "raise_alarms", "upkeep", "watch_results"}:
            api("PATCH", f"dags/{dag}", {"is_paused": False})

        # One link by each way in: the usual mailbox, a sensor of one's own, and the parameter.
        alerts.deliver(alert([story(1)], web))
        second.deliver(alert([story(2)], web))
        api("POST", "dags/my_sensors/dagRuns", {"logical_date": None, "dag_run_id": "mine"})
        links = {"links": [given := web.serve_story(story(3)), ""]}
        api("POST", "dags/press_clippings/dagRuns", {"logical_date": None, "conf": links})
        listed = home / "clippings.jsonl"

        def states():
            tasks = api("GET", "dags/~/dagRuns/~/taskInstances", limit=100)["task_instances"]
            return [(task["dag_id"], task["task_id"], task["state"]) for task in tasks]

        def is_listed():
            return hear(statsd, heard) and listed.exists() and listed.read_text().count("\n") >= 3

        # Publishing goes on while watch_results is paused, and the events wait for it.
        eventually(lambda: hear(statsd, heard) and len(site.posts()) == 3, 400, states)
        assert not listed.exists()
        api("PATCH", "dags/watch_results", {"is_paused": False})
        eventually(is_listed, 120, states)
        events = {e["title"]: e for e in map(json.loads, listed.read_text().splitlines())}
        posts = {post["title"]["raw"]: post["link"] for post in site.posts()}
        assert sorted(posts) == [story(number).title for number in (1, 2, 3)]
        assert {title: event["targets"]["wordpress"] for title, event in events.items()} == posts
        assert events[story(3).title]["source_url"] == given
        told = api("GET", "assets/events", name_pattern="clipping_published")["asset_events"]
        assert [event["source_dag_id"] for event in told] == ["watch_results"] * 3
        assert sum(int(n) for n in re.findall(r"link\.published:(\d+)\|c", " ".join(heard))) == 3
        assert any(line.startswith("nightdesk.link.oldest_waiting_seconds:") for line in heard)

        mine = "dags/my_sensors/dagRuns/mine"
        eventually(lambda: api("GET", mine)["state"] == "success", 90, states)
        assert ("my_sensors", "file", "skipped") in states()
        (mail,) = api("GET", f"{mine}/taskInstances/mail/xcomEntries/return_value")["value"]
        assert b"Plan number 2" in Path(mail["path"]).read_bytes()
        desk = requests.get(f"{airflow.url}/nightdesk/items", cookies={"_token": api.token()})
        assert story(1).title in desk.text
        assert not {"poll_feeds", "weekly_report"} & {dag for dag, _, _ in states()}
        assert not api("GET", "dags/~/dagRuns", state="failed")["dag_runs"]
        assert listed.read_text().count("\n") == 3


@pytest.mark.airflow
def test_from_a_git_url_on_the_newest_python_a_project_is_made_and_served(folder):
    python = shutil.which(NEWEST_PYTHON) or pytest.skip(f"needs {NEWEST_PYTHON} on the path")
    command = install(folder, python, git_url(folder.parent / "repository"))
    home, log, pages = folder / "my desk", folder.parent / "log", free_port()
    user = as_user(
        folder, NIGHTDESK_AIRFLOW__PORT=str(free_port()), NIGHTDESK_DIGEST__PORT=str(pages)
    )

    subprocess.run([command, "init", "my desk"], cwd=folder, check=True, **user)
    (home / "dags/my_own.py").write_text(OWN_DAG)
    # As if it had been made by an installation that has since been removed.
    (home / "dags/nightdesk-dags").unlink()
    (home / "dags/nightdesk-dags").symlink_to(folder / "old env")

    with running([command, "run"], log, signal.SIGINT, cwd=home, **user) as run:
        eventually(lambda: "Ctrl-C" in log.read_text() or run.poll(), 240, log.read_text)
        assert run.poll() is None, log.read_text()
        url, password = re.search(r"Airflow is at (\S+)\. .* (\S+)", log.read_text()).groups()
        api = Rest(url, "admin", password)
        dags = {"my_own", *(path.stem for path in ROOT.glob("dags/*.py"))}
        eventually(lambda: {dag["dag_id"] for dag in api("GET", "dags")["dags"]} == dags, 90)
        eventually((home / "var/landing").exists, 90)
        (home / "var/landing/unknown.png").write_bytes(samples.comic())
        held, cookies = f"{url}/nightdesk/items?state=held", {"_token": api.token()}
        eventually(lambda: "unknown.png" in requests.get(held, cookies=cookies).text, 150)
        assert requests.get(f"http://127.0.0.1:{pages}/").status_code == 200
    assert run.returncode == 0


def test_init_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    (tmp_path / "nightdesk.toml").write_text("# mine")
    assert nightdesk("init", tmp_path).returncode == 0
    assert (tmp_path / "nightdesk.toml").read_text() == "# mine"
    assert (tmp_path / "include/parsers").is_dir()
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert nightdesk("init", tmp_path / ".env").stderr.startswith("Cannot make a project")


def test_init_takes_no_settings_from_a_checkout(tmp_path, monkeypatch):
    (tmp_path / "nightdesk.toml").write_text(
        '[mail]\nsenders = [\n  "a@b.test",\n]\n[[files.folders]]'
    )
    monkeypatch.setattr(init_project, "BUNDLED", tmp_path)
    init_project.create(tmp_path / "new")
    assert tomllib.loads((tmp_path / "new/nightdesk.toml").read_text()) == {"mail": {}}


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("site.timezone = 'Europe/Londn'", "site.timezone"),
        ("storage.public = 'nosuch://bucket'", "storage.public"),
        ("storage.private = 'nightdesk.toml/private'", "Cannot use"),
    ],
)
def test_a_bad_setting_is_one_clear_line(tmp_path, setting, words):
    (tmp_path / "nightdesk.toml").write_text(f"{setting}\ndigest.port = {free_port()}")
    done = nightdesk("run", home=tmp_path, run=forks.run_command)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert words in done.stderr


def test_a_busy_port_is_one_clear_line(desk, web):
    desk.set(airflow__port=web.port, digest__port=free_port())
    done = nightdesk("run", home=desk.home, run=forks.run_command)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"Port {web.port} is in use" in done.stderr
