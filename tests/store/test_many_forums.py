"""The forums are read a few times for a whole list, and not once for each row."""

from unittest.mock import Mock

import pytest

from nightdesk.changes import unreviewed
from nightdesk.lists import LISTS
from nightdesk.publish.clients import ledger
from nightdesk.store import posts

NAMES = [f"Forum {number}" for number in range(50)]
CODES = [f"f{number}" for number in range(50)]
SHEETS = {
    "forums": ["name", *NAMES],
    "entities": ["name,forum", *(f"{name} Ltd,{name}" for name in NAMES)],
    "features": ["code,name", *map(",".join, zip(CODES, NAMES, strict=True))],
}


@pytest.fixture
def reads(monkeypatch):
    monkeypatch.setattr(posts, "all_forums", counting := Mock(wraps=posts.all_forums))
    return counting


def take(desk, subject, lines):
    (path := desk.home / "list.csv").write_text("\n".join(lines))
    return LISTS[subject].import_file(desk.project, path, unreviewed)


@pytest.mark.parametrize("subject", SHEETS)
def test_an_import_makes_its_forums_in_order(either_desk, reads, subject):
    assert take(either_desk, subject, SHEETS[subject]).new == 50
    assert 0 < reads.call_count <= 3
    assert [forum.name for forum in either_desk.project.db.query(posts.all_forums)] == NAMES


def test_names_that_differ_in_case_make_one_forum(either_desk):
    take(either_desk, "forums", ["name,description", "Comics,Daily", "COMICS,"])
    forums = either_desk.project.db.query(posts.all_forums)
    assert [(forum.name, forum.description) for forum in forums] == [("Comics", "Daily")]


def test_a_long_name_or_description_is_refused_and_never_cut(desk):
    rows = ["name,description", f"{'N' * 201},Daily", f"Comics,{'d' * 301}", "Puzzles,Daily"]
    assert take(desk, "forums", rows).problems == [
        "Row 2: A forum's name may have at most 200 characters.",
        "Row 3: its description is longer than 300 characters.",
    ]
    assert [forum.name for forum in desk.project.db.query(posts.all_forums)] == ["Puzzles"]


def test_a_clients_features_are_checked_together(desk, reads):
    take(desk, "features", SHEETS["features"])
    reads.reset_mock()
    terms = ledger.Terms(folder="gazette", features=CODES)
    assert desk.project.db.query(ledger.allowed_features, "gazette", terms) == set(CODES)
    assert reads.call_count == 1
