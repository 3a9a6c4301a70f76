"""The short form of `make drill`."""

import shutil
from datetime import timedelta

import pytest

from nightdesk.clock import now
from tests.drills.drill import drill

pytestmark = pytest.mark.airflow


def test_nothing_is_lost_or_doubled_and_the_audit_would_notice():
    with drill("default", seed=1, retry_seconds=1) as it:
        assert it.run(["task", "dovecot", "wordpress", "everything", "relay"])["problems"] == 0

        desk, link = it.desk, it.desk.links()[0]
        desk.change(link, state="pending", due_at=now() + timedelta(days=1))
        desk.project.originals.path(link.original).unlink()
        it.site.call("POST", "posts", {"title": it.traffic.stories[0].title})
        shutil.copy(max(it.relayed.iterdir(), key=lambda p: p.stat().st_size), it.relayed / "again")
        next(desk.home.glob("var/public/**/*.png")).write_bytes(b"")
        noticed = {problem.partition(":")[0] for problem in it.audit().problems()}
        assert noticed == {"Outcome", "Original", "WordPress", "Digest", "Storage"}
