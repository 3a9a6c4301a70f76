import os
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from hypothesis import settings

from nightdesk.parsing import registry
from tests import forks
from tests.newsroom import Newsroom
from tests.servers import dovecot, postgres, wordpress
from tests.servers.website import Website

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
# To search further: pytest tests/properties --hypothesis-profile thorough
settings.register_profile("thorough", max_examples=1500, deadline=None, database=None)
if settings.get_current_profile_name() != "thorough":
    settings.load_profile("seeded")

# The developer's own connections must never reach a test.
for name in [name for name in os.environ if name.startswith(("AIRFLOW", "NIGHTDESK_"))]:
    del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[2]}"
    return report


@cache
def _listed(times, group):
    return entry_points(group=group)


def _entry_points(group):
    """Listed again only when a folder of packages has changed."""
    return _listed(tuple(p.stat().st_mtime_ns for p in map(Path, sys.path) if p.exists()), group)


@pytest.fixture(autouse=True)
def _shortcuts(request, monkeypatch):
    """Most of a quick test's time would go on starting Python and listing installed packages."""
    if not request.node.get_closest_marker("airflow"):
        monkeypatch.setattr(Newsroom, "run_command", staticmethod(forks.run_command))
        monkeypatch.setattr(registry, "entry_points", _entry_points)


@pytest.fixture
def newsroom_class():
    return Newsroom


@pytest.fixture
def desk(newsroom_class, tmp_path):
    with newsroom_class(tmp_path) as newsroom:
        yield newsroom


@pytest.fixture(params=["sqlite", "postgresql"])
def either_desk(request, newsroom_class, tmp_path):
    """A desk on each database in turn."""
    server = request.param == "postgresql" and request.getfixturevalue("new_postgres_database")
    with newsroom_class(tmp_path, database=server() if server else None) as newsroom:
        yield newsroom


@pytest.fixture
def web():
    with Website() as website:
        yield website


@pytest.fixture(scope="session")
def new_postgres_database():
    with postgres.start() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def imap_server():
    with dovecot.start() as server:
        yield server


@pytest.fixture(scope="session")
def wordpress_server():
    with wordpress.start() as site:
        yield site


@pytest.fixture
def site(wordpress_server):
    wordpress_server.empty()
    return wordpress_server
