"""The lists that can be imported and exported, for the desk and the commands alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightdesk.changes import Cells, Review
from nightdesk.digest.subscribers import exporting, subscriptions
from nightdesk.files import features
from nightdesk.lists import domains, forums
from nightdesk.press import register
from nightdesk.project import Project
from nightdesk.sheets import Register

# Where the docs call a column by another of its headings.
_DOCUMENTED = {
    "lead": "lead time",
    "size": "expected size",
    "creator_email": "creator email",
    "address": "email",
    "member": "user id",
}


@dataclass(frozen=True)
class List:
    headings: Mapping[str, Sequence[str]]
    import_file: Callable[[Project, Path, Review], Register[Any]]
    rows: Callable[[Project], Sequence[Cells]]
    exported: Sequence[str] = ()  # the columns of `rows`, if they are not all the headings

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each by the name that the docs use, with its other headings."""
        return {
            _documented(column): [each for each in (column, *others) if each != _documented(column)]
            for column, others in self.headings.items()
        }

    def export(self, project: Project, name: str, kind: str) -> tuple[bytes, int]:
        """A file of the kind "csv" or "xlsx" that imports again, and its number of rows."""
        import pandas  # slow to import, like the next

        from nightdesk import exports

        table = pandas.DataFrame(self.rows(project), columns=list(self.exported or self.headings))
        sheets = {name.capitalize(): table.rename(columns=_documented)}
        return exports.as_file(sheets, kind), len(table)


def _documented(column: str) -> str:
    return _DOCUMENTED.get(column, column)


def _entities(project: Project) -> list[dict[str, str]]:
    return list(map(register.cells_of, project.db.query(register.load)))


def _features(project: Project) -> list[dict[str, str]]:
    return list(map(features.cells_of, project.db.query(features.load).values()))


LISTS = {
    "entities": List(register.HEADINGS, register.import_file, _entities),
    "features": List(features.HEADINGS, features.import_file, _features),
    "forums": List(forums.HEADINGS, forums.import_file, forums.rows),
    "domains": List(domains.HEADINGS, domains.import_file, domains.rows),
    "subscribers": List(
        subscriptions.HEADINGS, subscriptions.import_file, exporting.rows, exporting.COLUMNS
    ),
}
