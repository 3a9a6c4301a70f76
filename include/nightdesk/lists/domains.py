"""The blocked domains, from and to a spreadsheet."""

from pathlib import Path

from nightdesk.changes import Change, Review
from nightdesk.lists import pairs
from nightdesk.net import urls
from nightdesk.press import decisions
from nightdesk.project import Project
from nightdesk.sheets import Register
from nightdesk.store.domains import Blocklist

HEADINGS = {"domain": ["suffix", "site", "host", "blocked"], "reason": ["why", "note"]}


def import_file(project: Project, path: Path, review: Review) -> Register[tuple[str, str]]:
    """An empty reason leaves the present one."""
    found = pairs.read_file(
        path,
        HEADINGS,
        lambda cell: _written(decisions.domain_to_block(cell)),
        decisions.LONGEST_REASON,
    )
    known = {row["domain"]: row for row in rows(project)}
    changes = [
        Change(domain, known.get(domain), {"domain": domain, "reason": reason})
        for domain, reason in found.entries
        if domain not in known or reason not in ("", known[domain]["reason"])
    ]
    with project.db.write() as tx:
        blocked = decisions.block(tx, project.actor, dict(found.entries))
        links = [
            Change(f"Link {each}", {"state": "undecided"}, {"state": "rejected"})
            for each in blocked.rejected
        ]
        review([*changes, *links], found.problems)
    if found.entries:
        found = found._replace(notes=[*found.notes, str(blocked)])
    return found.with_counts(changes)


def rows(project: Project) -> list[dict[str, str]]:
    rules = project.db.query(Blocklist).rules
    return [{"domain": _written(suffix), "reason": reason} for suffix, reason in rules.items()]


def _written(suffix: str) -> str:
    """So that a rule for a whole suffix looks like one."""
    return f"*.{suffix}" if urls.is_suffix(suffix) else suffix
