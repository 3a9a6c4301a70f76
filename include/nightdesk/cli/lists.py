"""The commands `import` and `export`, which each list has."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk import changes, progress
from nightdesk.cli.common import open_project
from nightdesk.text import printable

if TYPE_CHECKING:
    from nightdesk.sheets import Register


def add_commands(group: typer.Typer, name: str) -> None:
    """`name` is one of `lists.LISTS`."""

    @group.command("import")
    def import_file(
        file: Annotated[Path, typer.Argument(help="A CSV, XLSX or ZIP file.")],
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Only show what would change.")
        ] = False,
    ) -> None:
        """Add the file's rows, and update those that are there. None is removed."""
        from nightdesk.lists import LISTS
        from nightdesk.sheets import grouped

        described: list[str] = []

        def review(planned: Sequence[changes.Change], problems: Sequence[str]) -> None:
            described.extend(changes.describe(planned))
            if dry_run:
                print(printable("\n".join([*described, *grouped(problems), "Nothing was saved."])))
                raise typer.Exit(bool(problems))

        with progress.elapsed(f"Importing {name}"):
            found = LISTS[name].import_file(open_project(), file, review)
        report_import(found._replace(notes=[*found.notes, *described]), LISTS[name].columns)

    @group.command()
    def export(file: Annotated[Path, typer.Argument(help="A .csv or .xlsx file.")]) -> None:
        """Write the whole list to a file that can be imported again."""
        from nightdesk import exports
        from nightdesk.lists import LISTS

        with progress.elapsed(f"Exporting {name}"):
            content, rows = LISTS[name].export(open_project(), name, exports.kind_of(file))
        file.write_bytes(content)
        print(f"Wrote {rows:,} to {file}.")


def report_import(found: "Register[Any]", columns: Iterable[str]) -> None:
    print(printable(found.summary(columns)))
    if found.problems:
        sys.exit(printable(found.complaint()))
