"""Tables in CSV or XLSX files, as people really save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from nightdesk.outcomes import BadInput, explain
from nightdesk.text import counted, one_line, read_text

MAX_BYTES = 50_000_000
HEADER_WITHIN = 30  # rows

Grid = list[list[str]]
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Line:
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by column, for those that the header has
    surplus: bool  # it has words beyond the header's last column


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    ignored: list[str]  # the headings that were not recognised


class Register(NamedTuple, Generic[Entry]):
    """What was read from a file of entities, features or the like."""

    entries: list[Entry]
    problems: list[str]  # one for each bad row
    ignored: list[str]

    def summary(self, changed: int, new: int, columns: Iterable[str]) -> str:
        said = f"{new:,} new, {changed - new:,} changed, {len(self.entries) - changed:,} as before."
        unused = (
            f"Columns not used: {', '.join(self.ignored)}. Those known are: {', '.join(columns)}."
        )
        return f"{said}\n{unused}" if self.ignored else said

    def complaint(self) -> str:
        return "\n".join([f"{counted(len(self.problems), 'row')} left out:", *self.problems])


def read_table(path: Path, headings: Mapping[str, Sequence[str]], required: Sequence[str]) -> Table:
    """The rows under the header. `headings` gives each column the names that it may go by.

    The header is the row with one of the `required` columns.
    """
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is over {MAX_BYTES // 10**6} MB.")
    known = {
        _plain(name): column for column, names in headings.items() for name in (column, *names)
    }
    grids, errors = _grids(path)
    candidates = [
        ([known.get(_plain(cell)) for cell in row], number, grid)
        for grid in grids
        for number, row in enumerate(grid[:HEADER_WITHIN], start=1)
    ]
    headers = [entry for entry in candidates if set(required) & set(entry[0])]
    if not headers:
        missing = f'{path} has no header row with the column "{required[0]}".'
        raise BadInput(errors[0] if errors else f"{missing} It may have: {', '.join(headings)}.")
    # The right sheet, separator and row are those under which most columns are recognised.
    columns, start, grid = max(headers, key=lambda entry: len(set(entry[0]) - {None}))
    if twice := [name for name in headings if columns.count(name) > 1]:
        raise BadInput(f'{path}, row {start}: more than one column could be "{twice[0]}".')
    named = zip(grid[start - 1], columns, strict=True)
    ignored = [one_line(heading, 50) for heading, column in named if heading.strip() and not column]
    return Table(list(_lines(grid, start, columns)), ignored)


def _lines(grid: Grid, start: int, columns: list[str | None]) -> Iterator[Line]:
    for number, row in enumerate(grid[start:], start=start + 1):
        if any(cell.strip() for cell in row) and row != grid[start - 1]:
            padded = zip(columns, row + [""] * len(columns), strict=False)
            cells = {column: cell.strip() for column, cell in padded if column}
            yield Line(number, cells, any(cell.strip() for cell in row[len(columns) :]))


def _grids(path: Path) -> tuple[list[Grid], list[str]]:
    """Each way of reading the file, and what stopped any other."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _worksheets(path), []
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise BadInput(f"Save {path} as XLSX or CSV first.")
    text = read_text(path)
    grids: list[Grid] = []
    errors = []
    for separator in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        grid: Grid = []
        try:
            grid.extend(reader)
        except csv.Error as error:
            broken = f"{path}, row {len(grid) + 1}: a quotation mark is out of place ({error})."
            errors += [broken] if any(len(row) > 1 for row in grid) or not grids else []
        else:
            grids.append(grid)
    return grids, errors


def _worksheets(path: Path) -> list[Grid]:
    import pandas  # slow to import

    try:
        sheets = pandas.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    except Exception as error:  # openpyxl has no common class for a damaged file
        raise BadInput(f"Cannot read {path} as a workbook ({explain(error)}).") from error
    return [sheet.to_numpy().tolist() for sheet in sheets.values()]


def _plain(heading: str) -> str:
    return re.sub(r"\(.*?\)|/.*|[\W_]", "", one_line(heading, 200).casefold())
