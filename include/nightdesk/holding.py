"""Held items go on by themselves once a parser, rule or setting changes."""

import hashlib
from datetime import datetime

from nightdesk.clock import now
from nightdesk.outcomes import State
from nightdesk.parsing import registry
from nightdesk.pipeline import Job
from nightdesk.project import Project
from nightdesk.store import items, marks
from nightdesk.store.items import table


def reconsider(project: Project, job: Job) -> None:
    """Send the job's held items through again, if its rules have changed since their turn."""
    parts = registry.fingerprint(project.home), job.rules(project)
    fingerprint, mark = hashlib.sha256(repr(parts).encode()).hexdigest(), f"{job.kind} rules"
    with project.db.write() as tx:
        rules = marks.get(tx, mark)
        if not rules or rules["fingerprint"] != fingerprint:
            rules = {"fingerprint": fingerprint, "seen": now().isoformat()}
            marks.keep(tx, mark, rules)
        # Compared by time, so that an item which was on its way during the change is caught too.
        outdated = (
            table.c.state == State.HELD,
            table.c.kind.in_(job.kinds),
            table.c.stage != "fetch",  # there is nothing to read again
            table.c.claimed_by.is_(None),
            table.c.claimed_at < datetime.fromisoformat(rules["seen"]),
        )
        for item in items.where(tx, *outdated):
            stage = "read" if item.stage == "read" else "parse"
            items.reopen(tx, project.actor, item, stage, "The parsers or rules have changed.")
