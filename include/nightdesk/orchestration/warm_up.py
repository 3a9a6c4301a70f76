"""Doing a task's work once on samples, in the process that tasks fork from.

Each task is a new process. Without this, it would compile its SQL and fill its caches afresh.
"""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from airflow.sdk import DAG

from nightdesk.orchestration.assets import LINKS
from nightdesk.orchestration.fanout import fan_out
from nightdesk.orchestration.metrics import counting_outcomes
from nightdesk.orchestration.schedules import on_asset_and_daily
from nightdesk.outcomes import explain
from nightdesk.paths import SETTINGS_FILE
from nightdesk.pipeline import runner
from nightdesk.press import register, robots
from nightdesk.press.ingest import ingest_urls
from nightdesk.press.job import JOB
from nightdesk.project import Project
from nightdesk.settings import read_settings
from nightdesk.store import claims, items

log = logging.getLogger(__name__)

SITE, RUN = "https://sample.invalid", "a warm-up"
TEXT = " ".join(f"Example Mills has opened mill number {n} today." for n in range(12))
PAGE = f"""<html><title>Example Mills grows</title><body><div id="page" class="wide">
<article class="story"><p class="first">{TEXT}</p></article></div>"""
# An installed target is in every project, and must not get the sample.
_JOB = replace(JOB, posts_of=lambda *_: [])


def warm_up() -> None:
    """It only saves time, so no failure of its own may stop Airflow."""
    logging.disable(logging.INFO)
    try:
        define_sample_dag()
        with TemporaryDirectory() as folder:
            clip_sample(Path(folder))
    except Exception as error:
        log.warning("Tasks will start more slowly. %s", explain(error))
    finally:
        logging.disable(logging.NOTSET)


def define_sample_dag() -> None:
    """Each task reads its DAG file again."""
    with DAG("sample", schedule=on_asset_and_daily(LINKS), auto_register=False):
        fan_out("press")


def clip_sample(home: Path) -> items.Item:
    (home / SETTINGS_FILE).write_text("fetch.spacing_seconds = 0")
    with Project(home, read_settings(home, {}), {}) as project:
        db = project.db
        db.apply(register.save, [register.Entity("example", "Example Mills")])
        robots.learn_robots(db, SITE, b"User-agent: *\nDisallow: /")  # so nothing is requested
        ingest_urls(project, [f"{SITE}/news/sample"], RUN)
        (ids,) = runner.plan(project, _JOB, RUN)
        runner.run_stage(project, _JOB, "fetch", ids, RUN, first_try=True)
        with db.write() as tx:
            items.change(tx, ids[0], original=project.originals.keep(PAGE.encode()))
        for stage in items.STAGES[1:]:
            runner.run_stage(project, _JOB, stage, ids, RUN, first_try=True)
        with counting_outcomes(project):  # which has none to count
            return claims.batch(db, RUN, 0)[0]
