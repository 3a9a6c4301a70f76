"""Commands that start Airflow or talk to it."""

import os
import signal
import threading
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import typer

from nightdesk.outcomes import BadInput

app = typer.Typer()

Day = Annotated[datetime, typer.Argument(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")]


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


@app.command()
def backfill(
    first: Day,
    last: Annotated[
        datetime | None, typer.Argument(formats=["%Y-%m-%d"], metavar="[YYYY-MM-DD]")
    ] = None,
    files: Annotated[
        bool, typer.Option("--files", help="Syndicated files, not clippings.")
    ] = False,
    render_again: Annotated[
        bool, typer.Option("--render-again", help="Files, with the live ones rendered afresh.")
    ] = False,
    digest: Annotated[
        bool, typer.Option("--digest", help="The digest's stats and extracts.")
    ] = False,
) -> None:
    """Go over past days again, from the first to the last, and publish what is missing."""
    import requests

    from nightdesk.clock import now
    from nightdesk.orchestration.local import LocalAirflow
    from nightdesk.project import Project

    project = Project.open()
    # Airflow would take a bare date as UTC, and could miss the first day.
    start, end = (
        day.replace(tzinfo=project.settings.site.timezone) for day in (first, last or first)
    )
    if start > end or start.date() >= now().astimezone(start.tzinfo).date():
        raise BadInput("The first day must be before today, and not after the last day.")
    airflow = LocalAirflow(project)
    dag = "syndicated_files" if files or render_again else "press_clippings"
    dag = "nightly_digest" if digest else dag
    order = {"dag_id": dag, "reprocess_behavior": "completed", "max_active_runs": 2}
    # Always given, since a run keeps the parameters of its last backfill.
    params = {"syndicated_files": {"render_again": render_again}, "nightly_digest": {"send": False}}
    order["dag_run_conf"] = params.get(dag, {})
    try:
        airflow.api(
            "POST",
            "backfills",
            order | {"from_date": start.isoformat(), "to_date": end.isoformat()},
        )
    except requests.ConnectionError:
        raise BadInput(f"Airflow is not running at {airflow.url}. Start it: make run") from None
    print(f"Backfilling. Watch it at {airflow.url}/dags/{dag}")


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
