"""The desk and the reader pages, on a store of 100,000 items in each database.

The desk is asked through a running Airflow. Each page counts with the median of five answers.
"""

import statistics
import sys
import time
from dataclasses import asdict
from datetime import timedelta
from itertools import islice
from typing import Any

import requests
from sqlalchemy import Connection

from benchmarks.harness import article, finish, require, scratch_project, town
from nightdesk.clock import now
from nightdesk.digest.subscribers import readers
from nightdesk.files import features
from nightdesk.launcher.local import LocalAirflow, free_port
from nightdesk.press import layout, register
from nightdesk.press.articles import Clipping
from nightdesk.project import Project
from nightdesk.store import tables
from nightdesk.store.facts import AlertEntry, Facts
from nightdesk.web.reader import serving, sessions
from tests.servers import postgres

ITEMS, ENTITIES, READERS, EDITIONS = 100_000, 2000, 15_000, 30
# Of every hundred links.
STATES = ["published"] * 70 + ["rejected"] * 20 + ["duplicate"] * 8 + ["held", "failed"]

YEAR, HALF_YEAR = (f"since={now() - timedelta(days):%F}" for days in (366, 183))
GROUPS = ["Us", "Rivals", "Rivals", ""]

DESK = f"""/ /queue /queue?start=90000 /queue?kind=file /items /items?before=500
/items?state=duplicate&kind=link /items?kind=mail /items?q=town+centre /items?q=nowhere
/items?q={town(7)} /items?q=town&state=held /items?entity=7 /items/50000 /items/50098 /entities
/entities?q=ash /entity?id=7 /entity-names?q=wick /topic /domains /try /features /feature?code=f1
/forums /import/entities /subscribers /subscribers?q=nobody /subscribers/7 /bounces /editions
/editions/30 /editions/30?mail_state=unknown /editions/30?q=nobody /preview
/preview/mail?address=r7@example.org&edition=30 /coverage /coverage?{YEAR} /coverage?{HALF_YEAR}
/coverage?{YEAR}&group=Rivals /coverage?{YEAR}&entity=7&entity=8
/coverage?{YEAR}&skip=50000 /week /sites /forums/1/access""".split()
READER = """/ /?before=300 /forums /forums/1 /forums/1?before=300 /posts/50000 /entities/7
/search?q=town+centre /search?q=town&before=300 /search?q="centre+town" /feed /feed/forums/1
/feed/entities/7 /subscribe /my-board /profile""".split()  # noqa: SIM905


def fill(project: Project) -> None:
    with project.db.write() as tx:
        known = [
            register.Entity(str(n), f"{town(n)} BID", (), (town(n),), group=GROUPS[n % 4])
            for n in range(ENTITIES)
        ]
        register.save(tx, known)
        features.save(tx, [features.Feature(f"f{n}", town(n), lead=24) for n in range(20)])
        tx.execute(tables.forums.insert(), [{"key": str(n), "name": town(n)} for n in range(10)])
        numbers = iter(range(1, ITEMS + 1))
        while some := list(islice(numbers, 5000)):
            rows = list(map(_rows, some))
            for name in (
                "items",
                "history",
                "articles",
                "posts",
                "filings",
                "mentions",
                "coverage",
            ):
                insert = tables.metadata.tables[name].insert()
                tx.execute(insert, [row for each in rows for row in each.get(name, [])])
        _fill_digest(tx)


def _rows(number: int) -> dict[str, list[dict[str, Any]]]:
    """A link, by table. They came evenly over a year."""
    about, state, own = number % ENTITIES, STATES[number % 100], {"item_id": number}
    at = now() - timedelta(days=365) * (1 - number / ITEMS)
    site, text = f"paper{number % 300}.example", article(number, town(about), 300)
    url, title = f"https://{site}/news/plan-for-the-high-street-{number}", f"Plan for {town(about)}"
    clipping = Clipping(number, url, title, f"{at:%Y-%m-%d}", site, "", text, False)
    alert = AlertEntry(title, site, text[:200])
    item = {"id": number, "kind": "link", "key": url, "label": site, "name": url, "state": state}
    item |= {"stage": "fetch", "reason": text[:150], "arrived_at": at, "archival": False}
    entry = own | {"at": at, "stage": "fetch", "state": state, "note": title, "actor": "dags/x"}
    rows: dict[str, list[dict[str, Any]]] = {
        "items": [item | {"facts": Facts(alert=alert, suggestions=[str(about)])}],
        "history": [entry] * 5,
        "articles": [asdict(clipping)],
    }
    if state == "published":
        post = {"id": number, "forum_id": number % 10 + 1, "title": title, "archival": False}
        html = layout.body(clipping, layout.excerpt(clipping))
        dated = {"html": html, "posted_at": at, "added_at": at}
        rows["posts"] = [own | post | dated]
        rows["filings"] = [own | {"entity_id": str(about), "rank": 0}]
    # Every link counts as a clipping, and every fourth names a second entity.
    roles = {str(about): state == "published"}
    roles |= {str(number // 4 % ENTITIES): False} if number % 4 == 0 else {}
    counted = own | {"story": number, "day": clipping.date, "source": site}
    rows["coverage"] = [counted | {"entity_id": e, "is_subject": s} for e, s in roles.items()]
    rows["mentions"] = [own | {"entity_id": e} for e, is_subject in roles.items() if not is_subject]
    return rows


def _fill_digest(tx: Connection) -> None:
    flags = dict.fromkeys(("suspended", "unsubscribed"), False) | {"html": True}
    reader = flags | {"name": "", "forums": ["desk:1", "desk:2"], "joined_at": now()}
    ids = range(1, READERS + 1)
    rows = [reader | {"address": f"r{n}@example.org", "bounced": n % 50 == 0} for n in ids]
    tx.execute(tables.readers.insert(), rows)
    for number in range(1, EDITIONS + 1):
        cutoff, key = now() - timedelta(days=EDITIONS - number + 2), {"edition_id": number}
        edition = {"name": f"{cutoff:%F}", "day": cutoff.date(), "cutoff": cutoff, "chained": True}
        tx.execute(tables.editions.insert(), edition)
        first = ITEMS - 300 * (EDITIONS - number + 1)
        span = {"first_post_id": first, "last_post_id": first + 299, "page_views": first % 977}
        tx.execute(tables.daily_stats.insert(), key | span | {"source": "desk", "new_members": 3})
        posts = [key | {"source": "desk", "post_id": first + n} for n in range(300)]
        tx.execute(tables.edition_posts.insert(), posts)
        states = [key | {"reader_id": n, "state": "sent", "detail": ""} for n in ids]
        tx.execute(tables.ledger.insert(), states)


def milliseconds(url: str, cookies: dict[str, str]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        answer = requests.get(url, cookies=cookies, allow_redirects=False, timeout=60)
        times.append((time.perf_counter() - began) * 1000)
        require(answer.status_code == 200 and answer.text, f"{url} answered {answer.status_code}")
        require("q=town" not in url or "Plan for" in answer.text, f"{url} found nothing")
    return statistics.median(times)


def measure(secrets: str) -> dict[str, float]:
    ports = f"airflow.port = {free_port()}\ndigest.port = {free_port()}"
    with scratch_project(ports, secrets) as project:
        fill(project)
        if not project.db.is_sqlite:  # as autovacuum would have done during the year
            with project.db.read() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                    "VACUUM ANALYZE"
                )
        # So that no run of the digest or of the stuck items shares the machine.
        project.environment["AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION"] = "True"
        with project.db.read() as connection:
            subscriber = readers.require(connection, "r7@example.org")
        session = sessions.start(project.db, subscriber)
        with serving(project) as site, LocalAirflow(project) as airflow:
            time.sleep(15)  # Airflow is still parsing the DAG files
            cookies = {"_token": airflow.api.token(), sessions.COOKIE: session}
            desk = {path: milliseconds(f"{airflow.url}/nightdesk{path}", cookies) for path in DESK}
            reader = {path: milliseconds(site + path, cookies) for path in READER}
    for app, times in {"desk": desk, "reader": reader}.items():
        for path in sorted(times, key=times.__getitem__)[-8:]:
            print(f"{times[path]:6.0f} ms  {app} {path}", file=sys.stderr)
    every = [*desk.values(), *reader.values()]
    coverage = max(ms for path, ms in desk.items() if path.startswith("/coverage"))
    return {
        "median_ms": statistics.median(every),
        "coverage_ms": coverage,
        "slowest_ms": max(every),
    }


def main() -> None:
    on_sqlite = measure("")
    with postgres.server() as server:
        on_postgres = measure(f"AIRFLOW_CONN_NIGHTDESK_DB={server.new_database()}")
    finish(
        pages=len(DESK + READER),
        **on_sqlite,
        **{f"postgres_{name}": value for name, value in on_postgres.items()},
    )


if __name__ == "__main__":
    main()
