"""The faults, and the moment at which each does most harm."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.drills import volume
from tests.drills.setups import kill
from tests.servers.base import eventually

COMPONENTS = ("scheduler", "triggerer", "api-server", "dag-processor")
# The long one outlasts a task's retries.
OUTAGE_SECONDS = (2, 5, 10, 20, 60)
AIM_SECONDS = 8


@dataclass
class Kind:
    strike: Callable  # makes a context: entering it strikes, and leaving it ends the outage
    is_ripe: Callable
    seconds: tuple = (0,)
    cards: int = 1  # in the deck. Few, if Airflow does little work after it.

    def await_moment(self):
        """Says whether it came in time."""
        deadline = time.monotonic() + AIM_SECONDS
        while not self.is_ripe():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True


def catalogue(setup, servers, storage, dice):
    """`storage` is the folder of the volume, if there is one."""
    in_use = {name: partial(_has_client, server.port) for name, server in servers.items()}

    def killing(find, is_ripe=setup.tasks, cards=1):
        return Kind(partial(_killed, find, dice), is_ripe, cards=cards)

    kinds = {"task": killing(setup.tasks, cards=4), "worker": killing(setup.workers, cards=2)}
    kinds |= {name: killing(partial(setup.component, name)) for name in COMPONENTS}
    for name, server in [("posting-tasks", "wordpress"), ("sending-tasks", "relay")]:
        kinds[name] = Kind(partial(_all_killed, setup.tasks), in_use[server], cards=2)
    kinds["every-try"] = Kind(partial(_each_killed, setup.tasks), setup.tasks, (50,))
    for name, server in servers.items():
        kinds[name] = Kind(partial(_down, server), in_use[name], OUTAGE_SECONDS, cards=3)
    for name, server in setup.servers.items():
        kinds[name] = Kind(partial(_down, server), setup.tasks, OUTAGE_SECONDS[:-1])
    kinds |= {name: Kind(strike, setup.tasks, (2,)) for name, strike in setup.wholes.items()}
    if storage:
        kinds["volume"] = Kind(partial(volume.full, storage), setup.tasks, OUTAGE_SECONDS[:-1], 2)
    return kinds


def deal(kinds, count, dice):
    """From one shuffled deck after another, so that every kind has its turn."""
    dealt, deck = [], [name for name, kind in kinds.items() for _ in range(kind.cards)]
    while len(dealt) < count:
        dealt += dice.sample(deck, len(deck))
    return dealt[:count]


@contextmanager
def every(seconds, do):
    """In the background. Its error, if it has one, is raised at the end."""
    over = threading.Event()

    def repeat():
        do()
        while not over.wait(seconds):
            do()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            over.set()
    repeating.result()


def _has_client(port):
    return f":{port:04X} 01 " in Path("/proc/net/tcp").read_text()  # 01 is ESTABLISHED


def _kill_soon(find):
    """It waits for a victim, so that no fault is counted that struck nothing."""
    eventually(lambda: kill(*find()), 600, lambda: "nothing to kill", pause=0.1)


@contextmanager
def _killed(find, dice):
    place = dice.random()

    def one():
        found = find()
        return [found[int(place * len(found))]] if found else []

    _kill_soon(one)
    yield


@contextmanager
def _all_killed(find):
    _kill_soon(find)
    yield


@contextmanager
def _each_killed(find):
    with _all_killed(find), every(0.2, lambda: kill(*find())):
        yield


@contextmanager
def _down(server):
    server.stop(hard=True)
    try:
        yield
    finally:
        server.start()
