"""Checks, renders and publishes the comics, puzzles and columns that creators send in.

`claim` takes the files that are due. Each then has its own **fetch → parse → match → publish**,
labelled with its name. Beyond 40 files, each group of tasks carries a batch instead.

| You see | It means | Do |
|---|---|---|
| Later stages skipped | Held: damaged, misnamed or too small. | Forward the reason in the log. |
| publish says "embargo" | It is for a later day. | Nothing. It goes out at midnight. |
| A red task | A fault outside. It is retried for four days. | To try now, clear with Downstream. |

Clearing is always safe, and the file that arrived last is always the live one.

**Backfill** pulls the work for those days from the remote sources, and tries their held and
failed files again. With `render_again`, it also renders the live files afresh from their originals.
Set *Reprocess Behavior* to *All Runs*, or use `nightdesk backfill --files FIRST LAST`.
"""

from airflow.sdk import DAG, Param

from nightdesk.orchestration.assets import FILES
from nightdesk.orchestration.fanout import claim_params, fan_out
from nightdesk.orchestration.schedules import dag_arguments, on_asset_and_daily

RENDER_AGAIN = Param(False, type="boolean", description="In a backfill, render live files afresh.")

with DAG(
    **dag_arguments("syndicated_files", __doc__, "files", schedule=on_asset_and_daily(FILES)),
    params=claim_params(render_again=RENDER_AGAIN),
):
    fan_out("files")
