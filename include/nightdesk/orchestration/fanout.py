"""The fan-out: claim what is due, then map fetch → parse → match → publish over it."""

import logging
from contextlib import suppress
from importlib import import_module
from typing import Any, Literal

from airflow.sdk import (
    BaseOperator,
    Context,
    Param,
    SkipMixin,
    chain,
    get_parsing_context,
    task_group,
)
from airflow.sdk.types import RuntimeTaskInstanceProtocol
from sqlalchemy.exc import OperationalError

from nightdesk.clock import now
from nightdesk.orchestration.context import open_project, task_project, this_run
from nightdesk.orchestration.metrics import counting_outcomes
from nightdesk.orchestration.schedules import placement
from nightdesk.outcomes import BadInput, Fault
from nightdesk.pipeline import runner
from nightdesk.store import claims
from nightdesk.store.items import STAGES, Item
from nightdesk.text import counted

log = logging.getLogger(__name__)

JobName = Literal["press", "files"]
_GROUPS = {"press": "link", "files": "file"}


def fan_out(job: JobName) -> None:
    """Add the job's tasks to the DAG that is being defined."""
    group = _GROUPS[job]

    @task_group(group_id=group)
    def stages(size: int) -> None:  # the sizes only tell Airflow how many groups to make
        chain(
            *(
                StageOperator(task_id=stage, job=job, **placement(f"{group}_{stage}"), stage=stage)
                for stage in STAGES
            )
        )

    stages.expand(size=ClaimOperator(task_id="claim", job=job).output)


def claim_params(**params: Param) -> dict[str, Param]:
    """The DAG's parameters, or none while a stage's task is reading the DAG file.

    Only `claim` uses them, but Airflow would check them twice at the start of every task.
    """
    is_stage = (get_parsing_context().task_id or "").endswith(STAGES)
    return {} if is_stage else params


class ClaimOperator(BaseOperator):
    """Takes the items that are due, and returns the size of each group of tasks."""

    custom_operator_name = "Claim"

    def __init__(self, *, job: JobName, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job = job

    def execute(self, context: Context) -> list[int]:
        job, run, params = _load(self.job), context["dag_run"], dict(context["params"])
        if self.job == "press":
            _take_links(params.get("links") or [])
        with task_project() as project, counting_outcomes(project):
            backfill = run.run_type == "backfill"
            if backfill and run.data_interval_start and run.data_interval_end:
                job.backfill(project, run.data_interval_start, run.data_interval_end, params)
            sizes = list(map(len, runner.plan(project, job, this_run(), extend=backfill)))
        items, groups = counted(sum(sizes), job.kind), counted(len(sizes), "group")
        log.info("This run has %s, in %s.", items, groups)
        return sizes


class StageOperator(BaseOperator, SkipMixin):
    """One stage for one item or batch. It skips the later stages if nothing goes on.

    It finds its items in the store. As a template field, they would cost two requests to Airflow.
    """

    custom_operator_name = "Stage"
    inherits_from_skipmixin = True
    _label = ""

    def __init__(self, *, job: JobName, stage: str, **kwargs: Any) -> None:
        super().__init__(map_index_template="{{ task.label_for(ti) }}", **kwargs)
        self.job, self.stage = job, stage

    def label_for(self, ti: RuntimeTaskInstanceProtocol) -> str:
        """Airflow asks before the task and after it. An answer before it costs a request.

        That is worth it where a task can be slow. Any other label goes with the task's outcome.
        """
        if not self._label and (self.job == "files" or self.stage == "fetch"):
            # If the store cannot be used, the task itself fails and says why.
            with suppress(BadInput, Fault, OperationalError), open_project("a label") as project:
                self._label = _label(claims.batch(project.db, this_run(ti), ti.map_index or 0))
        return self._label

    def execute(self, context: Context) -> None:
        ti, job, run = context["ti"], _load(self.job), this_run()
        with task_project(stands_for_dag=False) as project, counting_outcomes(project):
            batch = claims.batch(project.db, run, ti.map_index or 0)
            ids = [item.id for item in batch]
            ti.rendered_map_index = self._label = _label(batch)
            tries = {"first_try": ti.try_number == 1, "last_try": ti.try_number > ti.max_tries}
            goes_on = runner.run_stage(project, job, self.stage, ids, run, **tries)
        if not goes_on:
            self.skip(ti, self.get_flat_relatives(upstream=False))


def _load(name: JobName) -> runner.Job:
    """Only tasks need a job's libraries, so the DAG processor does not import them."""
    job: runner.Job = import_module(f"nightdesk.{name}.job").JOB
    return job


def _take_links(typed: list[str]) -> None:
    from nightdesk.press.ingest import ingest_urls

    if links := [line.strip() for line in typed if line.strip()]:
        # A mistake in them says nothing of the DAG's health.
        with task_project(stands_for_dag=False) as project:
            taken = ingest_urls(project, links, f"the run {this_run()}", announced_at=now())
        log.info("This run was given %s.", taken)


def _label(batch: list[Item]) -> str:
    if not batch:  # the store has forgotten this run, through age or a restore
        return "forgotten"
    return label_of([item.label for item in batch], batch[0].kind)


def label_of(names: list[str], kind: str) -> str:
    """For a mapped task in Airflow's UI."""
    first, last = min(names), max(names)
    span = first if first == last else f"{first} … {last}"
    return (span if len(names) == 1 else f"{counted(len(names), kind)}: {span}")[:200]
