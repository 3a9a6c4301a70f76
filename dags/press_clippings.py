"""Turns the links in alert mails into posts, each filed under the organisation it is about.

`claim` reads the mail that has arrived and takes the links that are due. Each link then has its
own **fetch → parse → match → publish**, labelled with its site. Beyond 40 links, each group of
tasks carries a batch instead.

| You see | It means | Do |
|---|---|---|
| Later stages skipped | Duplicate, rejected, postponed or held. | Read the last green task's log. |
| A red task | A fault outside. It is retried for four days. | To try now, clear with Downstream. |
| Only `claim` ran | Nothing was due. | Nothing. |

Clearing is always safe: nothing is published twice. `nightdesk trace URL` tells a link's story.

**Trigger** it with `links` to take those addresses. One that is known already is dropped.

**Backfill** reads those days' mail again and publishes what is missing. Set *Reprocess
Behavior* to *All Runs*, or Airflow passes over days that already have a run.
`nightdesk backfill FIRST LAST` does that for you.
"""

from airflow.sdk import DAG, Param

from nightdesk.orchestration.assets import LINKS
from nightdesk.orchestration.fanout import claim_params, fan_out
from nightdesk.orchestration.schedules import all_workers, dag_arguments, on_asset_and_daily

GIVEN_LINKS = Param(
    None,
    type=["null", "array"],
    items={"type": "string", "pattern": r"^\s*([hH][tT][tT][pP][sS]?://\S+\s*)?$"},
    description="Web addresses to take, one on each line.",
)

with DAG(
    **dag_arguments("press_clippings", __doc__, "press", schedule=on_asset_and_daily(LINKS)),
    params=claim_params(links=GIVEN_LINKS),
    max_active_tasks=all_workers(),
):
    fan_out("press")
