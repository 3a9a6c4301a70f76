"""A run of nightly_digest, as the digest's own code wants it described."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import get_current_context

from nightdesk.digest.nightly import Night
from nightdesk.orchestration.context import task_project, this_run


@contextmanager
def tonight() -> Iterator[Night]:
    context = get_current_context()
    run, params = context["dag_run"], context["params"]
    with task_project() as project:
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
