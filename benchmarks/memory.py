"""`nightdesk run` on its defaults under a 2 GB cap: idle, an alert, 100 strips and 1,000 links.

Start it in a cgroup with that limit, as docs/figures.md shows. It needs root, since a worker that
has run a task hides its memory even from its own user.
"""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import artwork, landing, papers, shifts
from benchmarks.harness import finish, require
from nightdesk.launcher import memory

CAP_BYTES = 2_000_000_000
SETTINGS = papers.SETTINGS + landing.SETTINGS


def kills_and_swaps() -> tuple[str, str]:
    """On the whole machine. Nightdesk would survive either, so its results cannot show them."""
    counters = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return counters["oom_kill"], counters["pswpout"]


def measure(work: Callable[[], object], megabytes: Callable[[], float]) -> tuple[float, float]:
    """Its seconds, and its peak. Looking takes some of the cores, so it is slower than usual."""
    samples, began, done = [megabytes()], time.perf_counter(), threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            samples.append(megabytes())

    threading.Thread(target=watch, daemon=True).start()
    work()
    done.set()
    return time.perf_counter() - began, max(samples)


def main() -> None:
    if os.geteuid() != 0 or memory.available_bytes() > CAP_BYTES:
        sys.exit(f"Run it as root, in a cgroup of at most {CAP_BYTES} bytes. See docs/figures.md.")
    before = kills_and_swaps()
    with (
        tempfile.TemporaryDirectory(prefix="nightdesk-bench-") as scratch,
        papers.serving(delay=0.2) as port,
        shifts.nightdesk_run(SETTINGS, papers.add_register, landing.add_features) as (project, run),
    ):
        strips = landing.staged(artwork.make_samples(Path(scratch)), project.home)
        jobs: dict[str, Callable[[], object]] = {
            "alert": lambda: papers.through_ours(project, range(25), 25, port),
            "strips": lambda: landing.land_all(project, strips),
            "backlog": lambda: papers.through_ours(project, range(100, 1100), 250, port),
        }
        figures = {"idle_mb": shifts.usage([run])[1]}
        for name, work in jobs.items():
            seconds, peak = measure(work, lambda: shifts.usage([run])[1])
            print(f"{name}: {seconds:.0f} s, {peak:.0f} MB", flush=True)
            figures |= {f"{name}_s": seconds, f"{name}_mb": peak}
    require(kills_and_swaps() == before, "a process was killed or swapped out for lack of memory")
    finish(**figures)


if __name__ == "__main__":
    main()
