"""The built-in forums, from and to a spreadsheet."""

from pathlib import Path

from nightdesk.changes import Change, Review
from nightdesk.lists import pairs
from nightdesk.outcomes import BadInput
from nightdesk.project import Project
from nightdesk.sheets import Register
from nightdesk.store import posts, tables
from nightdesk.text import whole_line

HEADINGS = {"name": ["forum", "forum name", "title"], "description": ["about"]}
LONGEST_NAME, LONGEST_DESCRIPTION = 200, 300


def checked_name(typed: str) -> str:
    if not (name := whole_line(typed, LONGEST_NAME, "A forum's name")):
        raise BadInput("A forum needs a name.")
    return name


def import_file(project: Project, path: Path, review: Review) -> Register[tuple[str, str]]:
    """An empty description leaves the present one. No forum is renamed, or made private."""
    found, changes = pairs.read_file(path, HEADINGS, checked_name, LONGEST_DESCRIPTION), []
    with project.db.write() as tx:
        cells = {forum.id: {"description": forum.description} for forum in posts.all_forums(tx)}
        posts.make_forums(tx, (name for name, _ in found.entries))
        forums = posts.forums_by_name(tx)
        for name, description in found.entries:
            forum = forums[name.casefold()]
            before, after = cells.get(forum.id), {"description": description}
            if before is None or description not in ("", before["description"]):
                changes.append(Change(forum.name, before, after))
                tx.execute(tables.forums.update().filter_by(id=forum.id), after)
                cells[forum.id] = after
        review(changes, found.problems)
    return found.with_counts(changes)


def rows(project: Project) -> list[dict[str, str]]:
    every = project.db.query(posts.all_forums)
    return [{"name": forum.name, "description": forum.description} for forum in every]
