"""Which DAGs are installed, and which of them run by themselves."""

import pytest

from nightdesk.outcomes import BadInput
from nightdesk.project import Project
from nightdesk.store import posts
from nightdesk.upkeep import dags, monitors
from nightdesk.upkeep.dags import DAGS
from tests.newsroom import Newsroom, mail


@pytest.fixture
def newsroom_class():
    return Newsroom  # its store has no feature


def scheduled(desk):
    return {dag for dag, runs in dags.in_use(desk.project).items() if runs}


def test_by_default_all_are_installed_and_none_runs_more_than_daily(desk):
    assert dags.in_use(desk.project).keys() == set(DAGS)
    assert scheduled(desk) == {
        *("press_clippings", "syndicated_files", "nightly_digest", "upkeep"),
        *("watch_landing", "watch_store", "watch_results", "sync_targets"),
    }


@pytest.mark.parametrize(
    ("setting", "value", "started"),
    [
        ("mail__connection", "box", {"watch_mailbox"}),
        ("press__feeds", ["https://example.test/feed"], {"poll_feeds"}),
        ("report__to", ["ann@example.org"], {"weekly_report"}),
        ("files__sources", [{"name": "a", "url": "https://example.test/"}], {"chase_files"}),
        ("digest__bounce_connection", "box", {"read_bounces"}),
        ("wordpress__connection", "site", {"follow_drafts"}),
        ("notify__to", ["ann@example.org"], set()),
        ("backup__folder", "backups", {"incremental_backup"}),
    ],
)
def test_setting_something_up_starts_its_dag_and_the_alarms(desk, setting, value, started):
    before = scheduled(desk)
    desk.set(**{setting: value})
    assert scheduled(desk) - before == started | {"raise_alarms"}


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (("features", "import"), "code,name\nowl,Owl"),
        (("subscribers", "import"), "email,forums\nann@example.org,News"),
        (("ingest",), mail("Hello").as_string()),
    ],
    ids=["a feature", "a subscriber", "a mail"],
)
def test_the_first_thing_in_the_store_starts_the_alarms_with_no_setting(desk, command, text):
    desk.project.db.apply(posts.make_forums, ["News"])
    assert not dags.in_use_now(desk.home)["raise_alarms"]
    (path := desk.home / "given.txt").write_text(text)
    done = desk.command(*command, path)
    assert done.returncode == 0, done.stderr
    assert dags.in_use_now(desk.home)["raise_alarms"]


def test_asking_which_dags_run_makes_no_store(tmp_path):
    (tmp_path / "nightdesk.toml").touch()
    assert not dags.in_use_now(tmp_path)["raise_alarms"]
    assert [path.name for path in tmp_path.iterdir()] == ["nightdesk.toml"]


def test_a_job_that_is_left_out_is_not_monitored_and_its_settings_are_pointed_out(desk):
    desk.set(site__jobs=["files"])
    assert {monitor.dag for monitor in monitors.expected(desk.project, ())} == {
        *("syndicated_files", "watch_landing", "watch_store", "watch_results", "upkeep")
    }
    assert desk.command("check").returncode == 0
    desk.set(mail__connection="box")
    assert "WRONG  Jobs: There are settings for press" in desk.command("check").stdout


def test_the_jobs_can_be_chosen_in_the_environment(desk, monkeypatch):
    for typed in ("press, Digest", '["press", "digest"]'):
        monkeypatch.setenv("NIGHTDESK_SITE__JOBS", typed)
        assert Project.open(desk.home).settings.site.jobs == ["press", "digest"]
    monkeypatch.setenv("NIGHTDESK_SITE__JOBS", "clippings")
    with pytest.raises(BadInput, match=r"site\.jobs"):
        Project.open(desk.home)
