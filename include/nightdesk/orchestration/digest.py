"""A run of nightly_digest, as the digest's own code wants it described."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from nightdesk.digest import arrears
from nightdesk.digest.nightly import Night
from nightdesk.orchestration.context import task_project, this_run
from nightdesk.project import Project


@contextmanager
def tonight() -> Iterator[Night]:
    context = get_current_context()
    run, params = context["dag_run"], context["params"]
    with task_project() as project:
        if run.run_type == "asset_triggered":
            yield _owed_night(project, may_claim=context["ti"].task_id == "snapshot")
            return
        night = Night(
            project,
            this_run(),
            "manual",
            dry_run=params["dry_run"],
            test_address=params["test_address"] or "",
        )
        # The trigger form fills in a logical date that says nothing of what its user wants.
        if (
            run.run_type in ("scheduled", "backfill")
            and run.data_interval_start
            and run.data_interval_end
        ):
            night.kind = "backfill" if run.run_type == "backfill" else "scheduled"
            noon = run.data_interval_start + (run.data_interval_end - run.data_interval_start) / 2
            night.day = noon.astimezone(project.settings.site.timezone).date()
            night.send_backfill = params["send"]
        else:
            night.edition = (params["edition"] or "").strip()
        yield night


def _owed_night(project: Project, *, may_claim: bool) -> Night:
    if may_claim:
        arrears.claim(project.db, this_run())
    for debt in arrears.owed(project.db):
        if debt.claimed_by == this_run():
            return Night.owing(project, debt)
    raise AirflowSkipException("No digest is owed any more.")
