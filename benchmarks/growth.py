"""A publisher's everyday work through the commands, the desk and Airflow, and ten times as much.

Each step builds on those before it. The growth is how many times as long the larger size takes.
"""

import io
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import openpyxl
import requests
from sqlalchemy import func, select

from benchmarks import papers, publisher, shifts
from benchmarks.board import address
from benchmarks.harness import finish, nightdesk, require, town
from benchmarks.publisher import Publisher
from nightdesk.clock import now
from nightdesk.inbox import spool
from nightdesk.project import Project
from nightdesk.store import tables
from tests.digest.test_phpbb_digests import EXTENSION
from tests.files import samples
from tests.servers import postgres

# The smaller size.
ENTITIES, READERS, LINKS, HELD, FILES, PAGES, BOUNCES, DAYS = 1000, 3000, 200, 50, 20, 10, 50, 3
BOUNCE = """From: MAILER-DAEMON@example.org\nTo: digest@example.org\nSubject: Undelivered Mail
Content-Type: multipart/report; report-type=delivery-status; boundary=b\n
--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; example.org\n
Final-Recipient: rfc822; reader@example.org\nAction: failed\nStatus: 5.1.1
Diagnostic-Code: smtp; 550 5.1.1 No such user\n
--b\nContent-Type: text/rfc822-headers\n\n{headers}\n--b--\n"""


def count(project: Project, table: str, **values: object) -> int:
    rows = select(func.count()).select_from(tables.metadata.tables[table]).filter_by(**values)
    return int(project.db.scalar(rows))


class Steps:
    def __init__(self, site: Publisher, times: int, port: int) -> None:
        self.site, self.times, self.port, self.seconds = site, times, port, dict[str, float]()

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        shifts.settle(self.site.airflow, rest=0)
        began = time.perf_counter()
        yield
        self.seconds[step] = time.perf_counter() - began
        print(f"{self.seconds[step]:6.1f} s  {step}", file=sys.stderr, flush=True)

    def count(self, table: str, **values: object) -> int:
        return count(self.site.project, table, **values)

    def require_rows(self, answer: requests.Response, sheet: str, rows: int) -> None:
        """In the workbook from the desk, and in the one that the command wrote."""
        for book in (io.BytesIO(answer.content), self.site.project.home / "out.xlsx"):
            found = list(openpyxl.load_workbook(book, read_only=True)[sheet].values)
            require(len(found) == rows + 1, f"the sheet {sheet} has {len(found)} rows")

    def move_list(self, name: str, header: str, rows: list[str], changed: Iterable[str]) -> None:
        site, path = self.site, self.site.save("list.csv", "\n".join([header, *rows]).encode())
        with self.timing(f"command: import {name}"):
            require(f"{len(rows):,}" in site.command(name, "import", path), f"{name} are missing")
        upload = {"file": ("list.csv", "\n".join([header, *changed]))}
        with self.timing(f"desk: preview and import changed {name}"):
            site.desk("POST", f"/import/{name}", files=upload)
        with self.timing(f"command: export {name} as XLSX"):
            site.command(name, "export", "out.xlsx")
        with self.timing(f"desk: export {name} as XLSX"):
            answer = site.desk("GET", f"/export/{name}?kind=xlsx")
        self.require_rows(answer, name.title(), self.count(name.replace("subscribers", "readers")))

    def register(self) -> None:
        names = [town(n) for n in range(10_000, 10_000 + ENTITIES * self.times)]
        rows = [f"{name} Holdings,{name} Group,{name},Rivals" for name in names]
        changed = (row.replace("Rivals", "Us") for row in rows)
        self.move_list("entities", "name,aliases,places,group", rows, changed)
        require(self.count("entities", group="Us") == len(rows), "entities are unchanged")

    def clippings(self) -> None:
        site, links = self.site, range(LINKS * self.times)
        urls = [papers.story(number, 100).url(self.port) for number in links]
        with self.timing("Airflow: given links, to the webhook"):
            site.run("press_clippings", links=urls)
            site.await_events("published", len(links))
        papers.require_published(site.project, links)
        with self.timing("desk: suggest selectors"):
            site.page("/site?link=1")
        with self.timing("command: read a tenth again"):
            site.command("retry", *urls[::10])
        with self.timing("command: report as XLSX"):
            site.command("report", "--out", "out.xlsx")
        with self.timing("desk: report as XLSX"):
            answer = site.desk("GET", "/coverage.xlsx?since=2020-01-01")
        self.require_rows(answer, "Clippings", len(links))
        settings = (site.project.home / "nightdesk.toml").read_text()
        site.save("nightdesk.toml", settings.replace("press@", "chair@").encode())
        with self.timing("Airflow: weekly report"):
            site.run("weekly_report")
        require(site.has_mailed("chair@example.org"), "no report came")

    def held_links(self) -> None:
        site = self.site
        links = papers.UNKNOWN[: 2 * HELD * self.times]
        site.run("press_clippings", links=[papers.story(n, 100).url(self.port) for n in links])
        require(self.count("items", state="held") == len(links), "links are not held")
        with self.timing("desk: reject half of the queue, by the page"):
            for _ in range(self.times):
                ticks = [box["value"] for box in site.page("/queue").select("input[name=item]")]
                site.desk("POST", "/decisions", data={"action": "reject", "item": ticks})
        require(self.count("items", state="held") == len(links) // 2, "links are not rejected")
        names = "\n".join(["name", *(f"{town(n)} BID" for n in links)])
        with self.timing("Airflow: new entities settle the rest"):
            site.command("entities", "import", site.save("list.csv", names.encode()))
            site.await_events("published", (LINKS + HELD) * self.times)

    def files(self) -> None:
        site, home = self.site, self.site.project.home
        rows = [f"{code},days,{code}@example.org" for code in publisher.FEATURES]
        register = "\n".join(["code,pages,creator email", *rows])
        site.command("features", "import", site.save("list.csv", register.encode()))
        days = [now() + timedelta(days=n) for n in range(FILES)]
        names = [f"{c}{day:%Y%m%d}.png" for c in publisher.FEATURES[: self.times] for day in days]
        zipped = samples.archive({name: samples.comic(words=name) for name in names})
        pages = samples.pages(PAGES * self.times)
        with self.timing("Airflow: a ZIP, to a client"):
            site.save("var/landing/z.zip", zipped)
            shifts.wait(lambda: len(list(home.glob("gazette/*.png"))) == len(names))
        with self.timing("Airflow: a PDF split by day, to a client"):
            site.save(f"var/landing/p{now():%Y%m%d}.pdf", pages)
            shifts.wait(lambda: len(list(home.glob("gazette/p_*.pdf"))) == PAGES * self.times)
        with self.timing("desk: the week"):
            site.page("/week")
        with self.timing("Airflow: mail to creators, and notices"):
            site.run("raise_alarms")
        require(site.has_mailed("a@example.org"), "the creator got no mail")

    def subscribers(self) -> None:
        site, size = self.site, READERS * self.times
        site.board.add_members(range(2, size + 2))
        site.board.add_forum(1, "Town hall")
        site.board.add_post(1, "Good evening.")
        for statement in (*EXTENSION, "UPDATE bb_users SET user_digest_type = 'DAY'"):
            site.board.sql(statement)
        with self.timing("command: import phpbb-digests"):
            site.command("import", "phpbb-digests", "bb")
        rows = [f"guest{n}@example.org,Guest,subscribed,Press clippings" for n in range(size)]
        changed = (row.replace("Guest", "Reader") for row in rows)
        self.move_list("subscribers", "email,name,status,forums", rows, changed)
        require(self.count("readers") == 2 * size, "readers are missing")
        require(self.count("readers", name="Reader") == size, "readers are unchanged")

    def digest(self) -> None:
        site, before = self.site, set(self.site.mails.iterdir())
        with self.timing("Airflow: the digest"):
            site.run("nightly_digest")
        sent = sorted(set(site.mails.iterdir()) - before)
        require(len(sent) == 2 * READERS * self.times, f"the relay has {len(sent)} digests")
        heads = [path.read_text().partition("\n\n")[0] for path in sent[: BOUNCES * self.times]]
        with self.timing("Airflow: piped bounces"):
            for headers in heads:
                spool.leave(site.project.spool, io.BytesIO(BOUNCE.format(headers=headers).encode()))
            shifts.wait(lambda: self.count("readers", bounced=True) == len(heads))
        with self.timing("desk: the edition"):
            site.page("/editions/1")

    def private_forum(self) -> None:
        site, posts = self.site, (LINKS + HELD) * self.times
        forum = site.project.db.scalar(select(tables.forums.c.id).filter_by(name="Press clippings"))
        admitted = "\n".join(map(address, range(2, 2 + READERS * self.times // 10)))
        with self.timing("desk: admit a tenth of the members"):
            site.desk("POST", f"/forums/{forum}/admit", data={"addresses": admitted})
            form = site.page(f"/forums/{forum}/access").select("form[action*=seen]")[0]
        require(self.count("admissions") == len(admitted.split()), "members are not admitted")
        with self.timing("Airflow: a forum made private, to the webhook"):
            path = str(form["action"]).removeprefix("/nightdesk")
            site.desk("POST", path, data={"private": "true"})
            site.await_events("withdrawn", posts)

    def backfill(self) -> None:
        first, last = (f"{now() - timedelta(days):%F}" for days in (DAYS * self.times, 1))
        done = {"run_type": "backfill", "state": "success"}
        with self.timing("Airflow: a backfill"):
            self.site.command("backfill", first, last)
            shifts.wait(
                lambda: (
                    self.site.airflow.api("GET", "dags/~/dagRuns", **done)["total_entries"]
                    == DAYS * self.times
                ),
                pause=0.5,
            )

    def back_up(self) -> None:
        with self.timing("Airflow: upkeep and backup"):
            self.site.run("upkeep")

    def restore(self, store: str) -> None:
        site, home = self.site, self.site.project.home
        with self.timing("Airflow: an increment"):
            site.run("incremental_backup")
        with self.timing("command: backup"):
            site.command("backup", "by-hand.tar")
        site.command("init", "new")
        secrets = (home / ".env").read_text().replace("//board.db", f"///{home}/board.db")
        (home / "new/.env").write_text(secrets.replace(site.store, store) if store else secrets)
        with self.timing("command: restore, with the increment"):
            nightdesk("restore", max(home.glob("backups/*.tar")), home=home / "new")
        with Project.open(home / "new") as restored:  # the readers came after the nightly backup
            for table in ("items", "posts", "readers"):
                require(count(restored, table) == self.count(table), f"{table} are not restored")


def measure(times: int, stores: list[str], port: int) -> dict[str, float]:
    with publisher.running(stores[0]) as site:
        steps = Steps(site, times, port)
        steps.register()
        steps.clippings()
        steps.held_links()
        steps.files()
        steps.back_up()
        steps.subscribers()
        steps.digest()
        steps.private_forum()
        steps.backfill()
        steps.restore(stores[1])
        return steps.seconds


def main() -> None:
    with postgres.server("--fsync=on") as server, papers.serving(delay=0) as port:
        runs = [
            measure(times, [server.new_database() if on_postgres else "" for _ in "12"], port)
            for on_postgres in (False, True)
            for times in (1, 10)
        ]
    print(f"{'':50}   SQLite, and x10   PostgreSQL, and x10")
    for step in runs[0]:
        print(f"{step:50}" + "".join(f"{seconds[step]:9.1f}" for seconds in runs))
    pairs = runs[:2], runs[2:]
    finish(
        steps=len(runs[0]),
        most_growth=max(large[step] / small[step] for small, large in pairs for step in small),
        slowest_s=max(max(seconds.values()) for seconds in runs),
    )


if __name__ == "__main__":
    main()
