"""Going over past days again."""

from datetime import datetime
from typing import Annotated

import typer

from nightdesk.outcomes import BadInput

app = typer.Typer()

Day = Annotated[datetime, typer.Argument(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")]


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
