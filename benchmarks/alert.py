"""One mail of 25 links through a real Airflow, beside a plain DAG. The median of three mails."""

from statistics import median

from benchmarks import papers, shifts
from benchmarks.harness import finish

LINKS = 25
ROUNDS = [range(start, start + LINKS) for start in (100, 200, 300)]

with papers.serving(delay=0) as port:
    ours = []
    with shifts.ours(papers.SETTINGS, papers.add_register) as (project, airflow):
        for numbers in ROUNDS:
            ours.append(papers.through_ours(project, numbers, LINKS, port))
            shifts.settle(airflow)
    plain = papers.through_plain(ROUNDS, LINKS, port)
finish(ours_s=median(ours), plain_s=median(plain), speedup=median(plain) / median(ours))
