"""Made-up newspapers, and an alert about them put through each side."""

import io
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sqlalchemy import select

from benchmarks import pages, shifts
from benchmarks.harness import article, require, town
from nightdesk.clock import now
from nightdesk.demo.samples import Story, alert
from nightdesk.inbox import spool
from nightdesk.press import register
from nightdesk.project import Project
from nightdesk.store import tables

TOWNS = 200
UNKNOWN = range(100_000, 110_000)  # each of these stories is about a town that the register lacks
SETTINGS = 'mail.secret_address = "alerts@example.org"\nfetch.allow_private = ["127.0.0.1/32"]\n'
LINKS_IN_A_MAIL = 500


def story(number: int, sites: int = 1) -> Story:
    text = article(number, town(number if number in UNKNOWN else number % TOWNS))
    if number in UNKNOWN:
        text += "\nThe Business Improvement District is paid for by a levy on shops in England."
    return Story(f"Paper {number % sites}", f"Plan {number}", text)


@lru_cache(maxsize=2000)
def _page(number: int) -> bytes:
    return pages.page(story(number))


@contextmanager
def serving(delay: float, ready: range = range(0)) -> Iterator[int]:
    """The `ready` pages are made beforehand, so that the sites take little from the cores."""
    for number in ready:
        _page(number)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(delay)
            number = self.path.removeprefix("/news/plan-")
            body = _page(int(number)) if number.isdigit() else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 512

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def mail(numbers: range, sites: int, port: int) -> bytes:
    return alert([story(number, sites) for number in numbers], port, "alerts@example.org", now())


def add_register(project: Project) -> None:
    with project.db.write() as tx:
        register.save(tx, [register.Entity(str(n), f"{town(n)} BID") for n in range(TOWNS)])


def through_ours(project: Project, numbers: range, sites: int, port: int) -> float:
    """Seconds from the mail being piped in until its last link is published."""
    starts = range(0, len(numbers), LINKS_IN_A_MAIL)
    mails = [mail(numbers[n : n + LINKS_IN_A_MAIL], sites, port) for n in starts]
    wanted = shifts.published(project) + len(numbers)
    seconds = shifts.timed(
        lambda: [spool.leave(project.spool, io.BytesIO(each)) for each in mails],  # type: ignore[func-returns-value]
        lambda: shifts.published(project) == wanted,
    )
    require_published(project, numbers)
    return seconds


def require_published(project: Project, numbers: range) -> None:
    posts, filings, articles = tables.posts, tables.filings, tables.articles
    filed = select(posts.c.title, tables.entities.c.name, articles.c.text).where(
        posts.c.item_id == filings.c.item_id,
        posts.c.item_id == articles.c.item_id,
        filings.c.entity_id == tables.entities.c.id,
    )
    with project.db.read() as connection:
        _require_filed(numbers, connection.execute(filed))


def through_plain(dag_file: str, rounds: list[range], sites: int, port: int) -> list[float]:
    """Seconds from its trigger, so it is spared any watching, until its last link is published."""
    with (
        shifts.plain(dag_file) as (home, airflow),
        closing(sqlite3.connect(home / "plain.db")) as db,
    ):
        db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE posts (title, date, text, entity)")
        (home / "names.txt").write_text("\n".join(f"{town(n)} BID" for n in range(TOWNS)))

        def once(numbers: range) -> float:
            (path := home / "alert.eml").write_bytes(mail(numbers, sites, port))
            db.executescript("DELETE FROM posts")
            began, run = time.perf_counter(), airflow.start_run(mail=str(path))
            shifts.wait(
                lambda: db.execute("SELECT count(*) FROM posts").fetchone()[0] == len(numbers)
            )
            seconds = time.perf_counter() - began
            _require_filed(numbers, db.execute("SELECT title, entity, text FROM posts"))
            airflow.finish(run)
            return seconds

        return list(map(once, rounds))


def _require_filed(numbers: range, posts: Iterable[Sequence[str]]) -> None:
    filed = {title: (entity, text) for title, entity, text in posts}
    for number in numbers:
        entity, text = filed.get(f"Plan {number}", ("", ""))
        require(entity == f"{town(number % TOWNS)} BID", f"story {number} is missing or misfiled")
        is_whole = all(line in text for line in story(number).text.splitlines())
        require(is_whole and "Section 1" not in text, f"story {number} has the wrong text")
