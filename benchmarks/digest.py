"""A night's digest, from the snapshot to the last mail that smtp-sink accepts."""

import getpass
import multiprocessing
import os
import random
import resource
import shutil
import smtplib
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from pathlib import Path

import jinja2
from sqlalchemy import func, select

from benchmarks import harness
from benchmarks.board import Board, address
from nightdesk.digest import subscriptions, trial
from nightdesk.digest.editions import named
from nightdesk.digest.nightly import Night
from nightdesk.orchestration.local import LocalAirflow, free_port
from nightdesk.project import Project
from nightdesk.store.tables import ledger

READERS, FORUMS, POSTS, SAMPLE = 15_000, 50, 600, 1000
SETTINGS = """
airflow.port = {port}
smtp = {{connection = "relay", sender = "The Board <digest@example.org>"}}
digest.public_url = "https://digest.example.org"
digest.boards = [{{name = "bb", connection = "bb", url = "https://example.org", prefix = "bb_"}}]
"""
PLAIN = """<h1>The digest</h1>{% for forum in forums %}<h2>Forum {{ forum }}</h2>
{% for text in posts[forum] %}<h3>A topic</h3><p>{{ text }}</p>
{% endfor %}{% endfor %}<a href="https://example.org/{{ reader }}">Unsubscribe</a>"""

TEXTS = {forum: list[str]() for forum in range(1, FORUMS + 1)}
for _post in range(POSTS):
    TEXTS[_post % FORUMS + 1].append(harness.article(_post, harness.town(_post), words=60))


def choices(reader: int) -> list[int]:
    dice = random.Random(reader)
    return dice.sample(range(1, FORUMS + 1), dice.randint(1, 10))


def postfix_tool(name: str) -> str:
    return shutil.which(name, path="/usr/sbin") or sys.exit("Needs: apt-get install postfix")


@contextmanager
def sink() -> Iterator[int]:
    port = free_port()
    user = ["-u", getpass.getuser()] if os.geteuid() == 0 else []
    with subprocess.Popen([postfix_tool("smtp-sink"), *user, f"127.0.0.1:{port}", "100"]) as server:
        try:
            yield port
        finally:
            server.terminate()


@contextmanager
def publisher(readers: int, port: int) -> Iterator[Project]:
    with harness.scratch_project(SETTINGS.format(port=free_port())) as project:
        board = Board(project.home / "board.db")
        project.environment["AIRFLOW_CONN_BB"] = board.uri
        project.environment["AIRFLOW_CONN_RELAY"] = f"smtp://127.0.0.1:{port}?tls=none"
        board.add_members(members := range(2, readers + 2))
        for forum, texts in TEXTS.items():
            board.add_forum(forum, f"Forum {forum}")
            for number, text in enumerate(texts):
                board.add_post(forum, text, topic=forum * 100 + number % 4)
        rows = (f"{each},{'|'.join(map(str, choices(each)))}\n" for each in members)
        (listed := project.home / "readers.csv").write_text("user id,forums\n" + "".join(rows))
        subscriptions.import_file(project, listed)
        yield project
        with project.db.read() as connection:
            sent = connection.scalar(select(func.count()).where(ledger.c.state == "sent"))
        harness.require(sent == readers, f"{sent} of {readers} mails were sent")


def one_night(home: Path, environment: dict[str, str]) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    os.environ.update(environment)
    began, night = time.perf_counter(), Night(Project.open(home), "benchmark", "manual")
    for forum in night.snapshot():
        night.extract(forum)
    for shard in night.shards():
        night.send(shard)
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def ours(project: Project) -> tuple[float, float]:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(one_night, (project.home, dict(project.environment)))


def the_plain_way(port: int) -> float:
    """Timed on a sample of the readers, and scaled up."""
    page = jinja2.Template(PLAIN, autoescape=True)
    text = jinja2.Template(PLAIN.replace("<p>", "").replace("</p>", ""))
    began = time.perf_counter()
    with smtplib.SMTP("127.0.0.1", port) as relay:
        for reader in range(2, SAMPLE + 2):
            about = {"forums": choices(reader), "posts": TEXTS, "reader": reader}
            mail = EmailMessage()
            mail["From"], mail["To"], mail["Subject"] = "d@example.org", address(reader), "Digest"
            mail.set_content(text.render(about))
            mail.add_alternative(page.render(about), "html")
            relay.send_message(mail)
    return (time.perf_counter() - began) * READERS / SAMPLE


def smtp_source(project: Project, port: int) -> float:
    edition = named(project, min((project.private / "extracts").iterdir()).name)
    sizes = [len(trial.compose(project, address(each), edition)[2]) for each in range(2, 102)]
    load = f"-d -s 4 -m {READERS} -l {sum(sizes) // len(sizes)} 127.0.0.1:{port}".split()
    return harness.best_of(1, lambda: subprocess.check_call([postfix_tool("smtp-source"), *load]))


def through_airflow(project: Project) -> float:
    with LocalAirflow(project) as airflow:
        airflow.api("PATCH", "dags/nightly_digest", {"is_paused": False})
        runs = "dags/nightly_digest/dagRuns"
        while airflow.api("GET", runs, state=["queued", "running"])["dag_runs"]:
            time.sleep(0.5)
        began = time.perf_counter()
        run = airflow.api("POST", runs, {"logical_date": None})["dag_run_id"]
        while airflow.api("GET", f"{runs}/{run}")["state"] in ("queued", "running"):
            time.sleep(0.5)
        return time.perf_counter() - began


def main() -> None:
    with sink() as port:
        with publisher(READERS, port) as project:
            seconds, _ = ours(project)
            floor = smtp_source(project, port)
        plain = the_plain_way(port)
        print(f"Ours {seconds:.1f} s, the plain way {plain:.0f} s, smtp-source {floor:.1f} s")
        with publisher(10 * READERS, port) as project:
            large, megabytes = ours(project)
        print(f"Ten times the readers: {large:.1f} s, {megabytes:.0f} MB", flush=True)
        with publisher(READERS, port) as project:
            in_airflow = through_airflow(project)
    harness.finish(
        speedup=plain / seconds,
        times_smtp_source=seconds / floor,
        large_time_per_mail_ratio=large / 10 / seconds,
        large_megabytes=megabytes,
        airflow_seconds=in_airflow,
    )


if __name__ == "__main__":
    main()
