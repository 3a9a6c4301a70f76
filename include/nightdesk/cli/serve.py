"""Commands that start Airflow or talk to it."""

import os
import signal
import threading
from contextlib import suppress
from typing import Annotated

import typer

app = typer.Typer()


def _stop_as_on_ctrl_c() -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, _interrupt)


def _interrupt(*_: object) -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.SIG_IGN)  # a second one must not cut the clean-up short
    raise KeyboardInterrupt


@app.command()
def run() -> None:
    """Start Airflow on this project, until Ctrl-C."""
    from nightdesk.orchestration.local import USER, LocalAirflow
    from nightdesk.project import Project
    from nightdesk.web.reader import serving

    project = Project.open()
    _stop_as_on_ctrl_c()
    print("Starting Airflow…", flush=True)
    with serving(project) as pages, LocalAirflow(project) as airflow:
        print(f"The reader pages are at {pages}.")
        print(f"Airflow is at {airflow.url}. Sign in as {USER}, password {airflow.password}")
        print("`nightdesk check` tries your settings. Ctrl-C stops everything.", flush=True)
        airflow.keep_running()


@app.command()
def pages(
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 in a container.")
    ] = "127.0.0.1",
) -> None:
    """Serve only the reader pages, on digest.port, until Ctrl-C."""
    from nightdesk.project import Project
    from nightdesk.web.reader import serving

    _stop_as_on_ctrl_c()
    with suppress(KeyboardInterrupt), serving(Project.open(), host) as address:
        print(f"The reader pages are at {address}.", flush=True)
        threading.Event().wait()


@app.command()
def demo(
    check: Annotated[
        bool, typer.Option(help="Stop at the end; fail unless all went well.")
    ] = False,
) -> None:
    """Run the samples through a real Airflow, in a scratch folder."""
    from nightdesk.demo.show import run_demo

    _stop_as_on_ctrl_c()
    run_demo(stay=not check)


@app.command(
    "airflow",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def airflow_command(context: typer.Context) -> None:
    """Run Airflow's own command line on this project's Airflow."""
    from nightdesk.orchestration.local import LocalAirflow
    from nightdesk.project import Project

    airflow = LocalAirflow(Project.open())
    command = airflow.command(*context.args)
    os.execve(command[0], command, airflow.environment())
