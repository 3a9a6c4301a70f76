"""Airflow on this machine: four processes on loopback, set up from the project's settings.

`airflow standalone` would also open its log servers to the network.
"""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import requests

from nightdesk import durable
from nightdesk.outcomes import BadInput, Fault
from nightdesk.paths import BUNDLED
from nightdesk.project import Project

USER = "admin"
START_SECONDS = 180
COMPONENTS = {
    "api-server": [],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class LocalAirflow:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = project.home / "var" / "airflow"
        self.url = f"http://127.0.0.1:{project.settings.airflow.port}"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._session = requests.Session()
        self._session.trust_env = False

    @property
    def password(self) -> str:
        return self._secrets("passwords.json", USER)[USER]

    def command(self, *arguments: str) -> list[str]:
        return [sys.executable, "-m", "airflow", *arguments]

    def environment(self) -> dict[str, str]:
        home, settings = self._project.home, self._project.settings
        keys = self._secrets("keys.json", "fernet", "jwt", "api")
        ours = {
            "CORE__DAGS_FOLDER": home / "dags" if (home / "dags").is_dir() else BUNDLED / "dags",
            "CORE__PLUGINS_FOLDER": (home if (home / "plugins").is_dir() else BUNDLED) / "plugins",
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__DEFAULT_TIMEZONE": settings.site.timezone.key,
            "CORE__DEFAULT_TASK_RETRY_DELAY": 20,
            "CORE__PARALLELISM": settings.airflow.workers,
            "CORE__MP_START_METHOD": "fork" if sys.platform == "linux" else "",
            "CORE__FERNET_KEY": urlsafe_b64encode(keys["fernet"][:32].encode()).decode(),
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": self.folder / "passwords.json",
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "API__HOST": "127.0.0.1",
            "API__PORT": settings.airflow.port,
            "API__INSTANCE_NAME": "Nightdesk",
            "API__DEFAULT_WRAP": True,
            "API__SECRET_KEY": keys["api"],
            "API_AUTH__JWT_SECRET": keys["jwt"],
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 300,
            "LOGGING__CALLSITE_PARAMETERS": "",
        }
        theirs = {k: v for k, v in self._project.environment.items() if k.startswith("AIRFLOW__")}
        homes = {"AIRFLOW_HOME": str(self.folder), "NIGHTDESK_HOME": str(home)}
        configured = {f"AIRFLOW__{name}": str(value) for name, value in ours.items()}
        return dict(os.environ) | configured | theirs | homes

    def __enter__(self) -> "LocalAirflow":
        port = self._project.settings.airflow.port
        if not is_free(port):
            raise BadInput(f"Port {port} is in use. Stop what uses it, or change airflow.port.")
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """Stop every process, the workers' children included."""
        family = []
        for process in self._processes.values():
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                family += [parent, *parent.children(recursive=True)]
        # Tasks report to the API server as they end, so it goes last.
        for name in reversed(self._processes):
            if name == "api-server":
                self._wait_for_all_but(name)
            self._processes[name].terminate()
        for survivor in psutil.wait_procs(family, timeout=3)[1]:
            with suppress(psutil.NoSuchProcess):
                survivor.kill()
        for process in self._processes.values():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._processes.clear()

    def require_running(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise Fault(f"Airflow's {name} has stopped. Its log is {self._log(name)}.")

    def keep_running(self) -> None:
        """Until Ctrl-C, or until a process dies."""
        with suppress(KeyboardInterrupt):
            while True:
                self.require_running()
                time.sleep(1)

    def token(self) -> str:
        sign_in = {"username": USER, "password": self.password}
        answer = self._session.post(f"{self.url}/auth/token", json=sign_in, timeout=30)
        answer.raise_for_status()
        return str(answer.json()["access_token"])

    def api(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Call Airflow's REST API."""
        if "Authorization" not in self._session.headers:
            self._session.headers["Authorization"] = f"Bearer {self.token()}"
        url = f"{self.url}/api/v2/{path}"
        answer = self._session.request(method, url, json=body, params=query, timeout=60)
        if not answer.ok:
            raise Fault(f"Airflow answered {answer.status_code}: {_detail(answer)}")
        return answer.json() if answer.content else None

    def _start(self) -> None:
        self.password  # noqa: B018 - written before Airflow would make up its own
        migrated = self.folder / f"migrated-{version('apache-airflow-core')}"
        if not (migrated.exists() and (self.folder / "airflow.db").exists()):
            if self._spawn("migrate", "db", "migrate").wait():
                raise Fault(f"Airflow's database could not be set up. See {self._log('migrate')}.")
            del self._processes["migrate"]
            migrated.touch()
        for name, options in COMPONENTS.items():
            self._spawn(name, name, *options)
        deadline = time.monotonic() + START_SECONDS
        while not self._is_healthy():
            self.require_running()
            if time.monotonic() > deadline:
                raise Fault(f"Airflow did not start in time. Its logs are in {self.folder}.")
            time.sleep(0.5)

    def _spawn(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        environment = self.environment()
        if name == "scheduler":  # its workers fork from it, with what the plugin has preloaded
            environment.setdefault("AIRFLOW__CORE__LAZY_LOAD_PLUGINS", "False")
        with self._log(name).open("wb") as log:
            self._processes[name] = subprocess.Popen(
                self.command(*arguments),
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self._processes[name]

    def _wait_for_all_but(self, last: str) -> None:
        deadline = time.monotonic() + 8
        for name, process in self._processes.items():
            with suppress(subprocess.TimeoutExpired):
                process.wait(0 if name == last else max(deadline - time.monotonic(), 0))

    def _is_healthy(self) -> bool:
        try:
            health = self._session.get(f"{self.url}/api/v2/monitor/health", timeout=5).json()
        except requests.RequestException:
            return False
        parts = ("scheduler", "triggerer", "dag_processor")
        return all(health.get(part, {}).get("status") == "healthy" for part in parts)

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def _secrets(self, file: str, *names: str) -> dict[str, str]:
        """Made on first use, and readable only by their owner."""
        path = self.folder / file
        if not path.exists():
            length = 12 if names == (USER,) else 48
            made = {name: secrets.token_urlsafe(length) for name in names}
            durable.write(path, json.dumps(made).encode())
        return dict(json.loads(path.read_text()))


def _detail(answer: requests.Response) -> str:
    try:
        return str(answer.json()["detail"])
    except (ValueError, KeyError):
        return answer.text[:500]
