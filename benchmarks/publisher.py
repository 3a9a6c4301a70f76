"""A running Nightdesk with its receivers, and the three ways in: commands, the desk and Airflow."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import requests
from bs4 import BeautifulSoup

from benchmarks import harness, papers, shifts
from benchmarks.board import Board
from benchmarks.harness import require
from nightdesk.launcher.local import LocalAirflow, free_port
from nightdesk.project import Project
from tests.servers import relays

FEATURES = list("abcdefghijp")
SETTINGS = """
airflow.port = {port}
fetch.spacing_seconds = 0
files.batch_minutes = 0
backup.folder = "backups"
report.to = ["press@example.org"]
smtp = {{connection = "relay", sender = "The Board <digest@example.org>"}}
digest.public_url = "https://digest.example.org"
digest.boards = [{{name = "bb", connection = "bb", url = "https://example.org", prefix = "bb_"}}]
targets.webhook = {{connection = "hook"}}
targets.gazette = {{module = "client", folder = "gazette", features = {features}, days_ahead = 300}}
"""
SECRETS = """AIRFLOW_CONN_BB=sqlite://board.db
AIRFLOW_CONN_RELAY={relay}
AIRFLOW_CONN_HOOK=http://:a-long-secret@127.0.0.1:{hook}/
"""
# They run only when they are triggered, so that no scheduled run does their work first.
ON_THE_CLOCK = ("weekly_report", "incremental_backup", "raise_alarms", "upkeep")

Events = list[tuple[str, int]]  # the type and the post's id of each that the webhook has received


@dataclass(frozen=True)
class Publisher:
    project: Project
    airflow: LocalAirflow
    store: str  # a PostgreSQL database's address, or empty for SQLite
    board: Board
    mails: Path  # a file for each that the relay has received
    events: Events

    def command(self, *arguments: object) -> str:
        return harness.nightdesk(*arguments, home=self.project.home)

    def desk(self, method: str, path: str, **request: Any) -> requests.Response:
        """As the desk's script asks. It says yes to any question."""
        url = self.airflow.url
        request["cookies"] = {"_token": self.airflow.api.token()}
        request["headers"] = {"Accept": "application/json", "Origin": url}
        answer = requests.request(method, f"{url}/nightdesk{path}", timeout=600, **request)
        if answer.status_code == 409:
            answer = requests.request(method, url + answer.json()["action"], timeout=600, **request)
        require(answer.status_code == 200, f"{path} answered {answer.text[:300]}")
        return answer

    def page(self, path: str) -> BeautifulSoup:
        return BeautifulSoup(self.desk("GET", path).text, "lxml")

    def run(self, dag: str, **conf: object) -> None:
        """Trigger it, and wait until the run is green."""
        api, runs = self.airflow.api, f"dags/{dag}/dagRuns"
        if dag in ON_THE_CLOCK:
            api("PATCH", f"dags/{dag}", {"is_paused": False})
        run = f"{runs}/{api('POST', runs, {'logical_date': None, 'conf': conf})['dag_run_id']}"
        shifts.wait(lambda: api("GET", run)["state"] in ("success", "failed"), pause=0.25)
        require(api("GET", run)["state"] == "success", f"{dag} is red")
        if dag in ON_THE_CLOCK:
            api("PATCH", f"dags/{dag}", {"is_paused": True})

    def await_events(self, kind: str, posts: int) -> None:
        """Until the webhook has had one for each of so many posts."""

        def received() -> list[int]:
            return [post for its_kind, post in self.events if its_kind == f"post.{kind}"]

        shifts.wait(lambda: len(received()) >= posts)
        require(len(set(received())) == len(received()) == posts, f"a post was {kind} twice")

    def has_mailed(self, address: str) -> bool:
        return any(f"X-Rcpt-Args: <{address}>" in mail.read_text() for mail in self.mails.iterdir())

    def save(self, name: str, content: bytes) -> Path:
        (path := self.project.home / name).write_bytes(content)
        return path


@contextmanager
def webhook() -> Iterator[tuple[int, Events]]:
    events: Events = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            events.append((event["type"], event["post"]["id"]))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1], events
        server.shutdown()


@contextmanager
def running(store: str) -> Iterator[Publisher]:
    with relays.sink() as (relay, mails), webhook() as (hook, events):
        secrets = SECRETS.format(relay=relay, hook=hook)
        secrets += f"AIRFLOW_CONN_NIGHTDESK_DB={store}" if store else ""
        settings = papers.SETTINGS + SETTINGS.format(port=free_port(), features=FEATURES)
        with harness.scratch_project(settings, secrets) as project:
            for folder in ("backups", "gazette", "var/landing"):
                (project.home / folder).mkdir(parents=True)
            board = Board(project.home / "board.db")
            papers.add_register(project)
            with LocalAirflow(project) as airflow:
                shifts.await_first_runs(airflow)
                for dag in ON_THE_CLOCK:
                    airflow.api("PATCH", f"dags/{dag}", {"is_paused": True})
                yield Publisher(project, airflow, store, board, mails, events)
