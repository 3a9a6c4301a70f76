import json

import psutil
import pytest

from nightdesk.orchestration.local import free_port
from tests.newsroom import nightdesk

pytestmark = pytest.mark.airflow


def test_the_demo_checks_itself_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("AIRFLOW_CONN_NIGHTDESK_DB", "postgres://not-for-the-demo@127.0.0.1:1/x")
    done = nightdesk("demo", "--check", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout.splitlines()[-1])
    assert counts == {"clippings": 5, "files": 4, "digests": 3}
    assert not list(tmp_path.glob("nightdesk-demo-*"))
    left = [
        p.info
        for p in psutil.process_iter(["cwd", "cmdline"])
        if str(tmp_path) in str(p.info["cwd"])
    ]
    assert left == []


def test_a_busy_port_is_one_clear_line(desk, web):
    desk.set(airflow__port=web.port, digest__port=free_port())
    done = desk.command("run")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"Port {web.port} is in use" in done.stderr
