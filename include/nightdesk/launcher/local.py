"""Airflow on this machine: four processes on loopback, set up from the project's settings.

`airflow standalone` would also open its log servers to the network.
"""

import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version

from nightdesk.launcher import airflow_cli, configuration, history
from nightdesk.launcher.processes import PidFile, Service
from nightdesk.launcher.rest import Rest
from nightdesk.outcomes import BadInput, Fault
from nightdesk.project import Project
from nightdesk.upkeep import dags

START_SECONDS, SETTINGS_SECONDS = 180, 3
COMPONENTS = {
    "api-server": ["--proxy-headers"],  # from loopback, so that cookies are Secure behind TLS
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}
# A process that is there, but has shown no sign of life for this long, is started again.
HUNG_SECONDS, HEALTH_SECONDS = 180, 15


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
    user = configuration.USER

    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder, self.url = configuration.folder(project), configuration.url(project)
        self._services: dict[str, Service] = {}
        self._healthy_at: dict[str, float] = {}
        self._asked_at = 0.0
        self._stopping = threading.Event()

    @property
    def password(self) -> str:
        return configuration.password(self.folder)

    @cached_property
    def api(self) -> Rest:
        return Rest(self.url, self.user, self.password)

    def command(self, *arguments: str) -> list[str]:
        return [*airflow_cli.AIRFLOW, *arguments]

    def environment(self) -> dict[str, str]:
        return configuration.environment(self._project)

    def __enter__(self) -> "LocalAirflow":
        configuration.password(self.folder)  # before Airflow would make up its own
        self._pid_file = PidFile(self.folder)
        try:
            self._pid_file.kill_leftovers()
            in_use = dags.in_use_now(self._project.home)  # before the DAG files are first parsed
            self._start()
            threading.Thread(target=self._follow_set_up, args=[in_use], daemon=True).start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """Stop every process, the workers' children included."""
        self._stopping.set()
        running = {name: each.process for name, each in self._services.items() if each.process}
        # Tasks report to the API server as they end, so it goes last.
        last = [running.pop("api-server")] if "api-server" in running else []
        _stop(list(running.values()), seconds=8)
        _stop(last, seconds=1)
        for service in self._services.values():
            service.kill()
        self._services.clear()
        self._pid_file.close()

    def require_running(self) -> None:
        for name, service in self._services.items():
            if not service.is_running:
                raise Fault(f"Airflow's {name} has stopped. Its log is {service.log}.")

    def keep_running(self) -> None:
        """Until Ctrl-C. Whatever dies or hangs meanwhile is started again."""
        threading.Thread(target=history.clean_daily, args=[self._project], daemon=True).start()
        with suppress(KeyboardInterrupt):
            while True:
                self._check_health()
                for name, service in self._services.items():
                    if service.supervise():
                        self._healthy_at[name] = time.monotonic()
                        with suppress(OSError):  # a disk that copies on write may be full
                            self._pid_file.write(self._services.values())
                time.sleep(1)

    def _start(self) -> None:
        port = self._project.settings.airflow.port
        if not is_free(port):
            if port < 1024 and os.geteuid():
                raise BadInput(f"Only root may listen on port {port}. Change airflow.port.")
            raise BadInput(f"Port {port} is in use. Stop what uses it, or change airflow.port.")
        migrated = self.folder / f"migrated-{version('apache-airflow-core')}"
        if not (migrated.exists() and (self.folder / "airflow.db").exists()):
            if self._spawn("migrate", "db", "migrate").wait():
                log = self._services["migrate"].log
                raise Fault(f"Airflow's database could not be set up. See {log}.")
            del self._services["migrate"]
            migrated.touch()
        for name, options in COMPONENTS.items():
            self._spawn(name, name, *options)
        deadline = time.monotonic() + START_SECONDS
        while self.api.healthy() != set(COMPONENTS):
            self.require_running()
            if time.monotonic() > deadline:
                raise Fault(f"Airflow did not start in time. Its logs are in {self.folder}.")
            time.sleep(0.5)
        self._healthy_at = dict.fromkeys(COMPONENTS, time.monotonic())

    def _spawn(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        environment = self.environment()
        if name == "scheduler":  # its workers fork from it, with what the plugin has preloaded
            environment.setdefault("AIRFLOW__CORE__LAZY_LOAD_PLUGINS", "False")
        if name == "dag-processor":  # else it drops a new schedule that comes soon after another
            environment.setdefault("AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL", "0")
        self._services[name] = Service(name, self.command(*arguments), environment, self.folder)
        process = self._services[name].start()
        self._pid_file.write(self._services.values())
        return process

    def _follow_set_up(self, known: dict[str, bool]) -> None:
        """What is set up decides which DAGs run, and our DAG processor seldom reads the files."""
        api = Rest(self.url, self.user, self.password)
        while not self._stopping.wait(SETTINGS_SECONDS):
            # The tasks report a bad setting, and an API server that is down is asked again.
            with suppress(BadInput, Fault, OSError):
                if (in_use := dags.in_use_now(self._project.home)) != known:
                    api.parse_dags_again({dag for dag, _ in in_use.items() ^ known.items()})
                    known = in_use

    def _check_health(self) -> None:
        if time.monotonic() - self._asked_at < HEALTH_SECONDS:
            return
        self._asked_at = time.monotonic()
        healthy = self.api.healthy()
        for name, service in self._services.items():
            # While the API server is silent, nothing is known of the others.
            if name in healthy or not (healthy or name == "api-server"):
                self._healthy_at[name] = time.monotonic()
            elif service.is_running and time.monotonic() - self._healthy_at[name] > HUNG_SECONDS:
                service.give_up("shows no sign of life")


def _stop(processes: list[subprocess.Popen[bytes]], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
