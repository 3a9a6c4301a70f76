"""Tables in CSV files, workbooks and ZIP files of CSV, as people really save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Generic, NamedTuple, TypeVar

from nightdesk.changes import Change
from nightdesk.outcomes import BadInput, Held, explain
from nightdesk.text import counted, decode_saved, listed, one_line, read_text

MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000  # in a workbook, with the empty ones in between
MAX_CSV_ROWS, MAX_CSV_CELLS = 1_100_000, 10_000_000
MAX_ZIPPED_FILES = 100
MAX_COLUMNS = 16_384  # as in Excel
HEADER_WITHIN = 30  # rows
# The share of its headings that a further sheet must have in common with the main one.
ALIKE = 0.75
SEPARATORS = ",;\t|"
# What a cell may have in a column of yes or no.
YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
YES_OR_NO = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?)")

Grid = list[list[str]]
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Line:
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by column, for those that the header has
    surplus: bool  # it has words beyond the header's last column
    sheet: str = ""  # named only if several are read
    row: list[str] = field(default_factory=list)
    others: dict[int, str] = field(default_factory=dict)  # unrecognised headings, by their place

    def cell(self, place: int) -> str:
        return _cell(self.row, place)

    @property
    def place(self) -> str:
        return _place(self.sheet, self.number)

    def problem(self, what: object) -> str:
        return problem_at(self.place, what)


def problem_at(place: str, what: object) -> str:
    return f"{place[0].upper()}{place[1:]}: {what}."


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    ignored: list[str]  # the headings that were not recognised
    notes: Sequence[str] = ()  # which sheets were read, and which were not
    title: str = ""  # of the first sheet that was read, or of the CSV file


@dataclass(frozen=True)
class _Sheet:
    title: str
    grids: list[Grid]  # each way of reading it
    errors: Sequence[str] = ()  # what stopped any other way
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class _Header:
    sheet: _Sheet
    grid: Grid
    number: int
    columns: list[str | None]

    @property
    def recognised(self) -> int:
        return len(set(self.columns) - {None})

    @property
    def others(self) -> dict[int, str]:
        """The headings that were not recognised, by their place."""
        cells = enumerate(self.grid[self.number - 1])
        return {n: one_line(cell, 50) for n, cell in cells if cell.strip() and not self.columns[n]}

    def is_like(self, main: "_Header") -> bool:
        foreign = set(self.others.values()) - set(main.others.values())
        return len(foreign) <= (1 - ALIKE) * (self.recognised + len(self.others))


class Register(NamedTuple, Generic[Entry]):
    """What was read from a file of entities, features or the like."""

    entries: list[Entry]
    problems: list[str]  # one for each bad row
    ignored: list[str]
    notes: Sequence[str] = ()
    new: int = 0  # of the entries, once they are imported
    changed: int = 0

    def with_counts(self, changes: Sequence[Change]) -> "Register[Entry]":
        new = sum(change.before is None for change in changes)
        return self._replace(new=new, changed=len(changes) - new)

    def summary(self, columns: Iterable[str]) -> str:
        same = len(self.entries) - self.new - self.changed
        said = f"{self.new:,} new, {self.changed:,} changed, {same:,} as before."
        unused = (
            f"Columns not used: {', '.join(self.ignored)}. Those known are: {', '.join(columns)}."
        )
        return "\n".join([said, *self.notes, *([unused] if self.ignored else [])])

    def complaint(self) -> str:
        return "\n".join(
            [f"{counted(len(self.problems), 'row')} left out:", *grouped(self.problems)]
        )


def grouped(problems: Iterable[str]) -> list[str]:
    """One line for all the rows that have the same problem."""
    places: dict[str, list[str]] = {}
    for problem in problems:
        place, _, what = problem.partition(": ")
        places.setdefault(what, []).append(place[0].lower() + place[1:])
    return [problem_at(listed(at), what.removesuffix(".")) for what, at in places.items()]


def read_table(
    path: Path,
    headings: Mapping[str, Sequence[str]],
    required: Sequence[str],
    vague: Collection[str] = (),
) -> Table:
    """The rows under the header. `headings` gives each column the names that it may go by.

    The header is the row with one of the `required` columns. A `vague` heading gives way to any
    other for the same column. The visible sheets with much the same header are all read.
    """
    if not path.exists():
        raise BadInput(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is over {MAX_BYTES // 10**6} MB.")
    known = {plain(name): column for column, names in headings.items() for name in (column, *names)}
    sheets, found = _sheets(path), []
    for sheet in (each for each in sheets if not each.hidden):
        candidates = [
            _Header(sheet, grid, number, _columns(row, known, vague))
            for grid in sheet.grids
            for number, row in enumerate(grid[:HEADER_WITHIN], start=1)
            if len(row) <= MAX_COLUMNS
        ]
        if fitting := [each for each in candidates if set(required) & set(each.columns)]:
            # The right separator and row are those under which most columns are recognised.
            found.append(max(fitting, key=attrgetter("recognised")))
        elif sheet.errors:
            raise BadInput(sheet.errors[0])
    if not found:
        missing = f'{path} has no header row with the column "{required[0]}".'
        hidden = _notes([each for each in sheets if each.hidden], [])
        raise BadInput(" ".join([missing, f"It may have: {', '.join(headings)}.", *hidden]))
    main = max(found, key=lambda each: (len(each.grid) > each.number, each.recognised))
    headers = [each for each in found if each.is_like(main)]
    return Table(
        [line for each in headers for line in _lines(path, each, named=len(headers) > 1)],
        list(dict.fromkeys(heading for each in headers for heading in each.others.values())),
        _notes(sheets, [each.sheet.title for each in headers]),
        headers[0].sheet.title,
    )


def split_list(cell: str) -> list[str]:
    """A comma separates the parts only if nothing else does, since a name may have one."""
    return re.split(r"[|;\n]" if re.search(r"[|;\n]", cell) else ",", cell)


def _columns(row: list[str], known: dict[str, str], vague: Collection[str]) -> list[str | None]:
    names = list(map(plain, row))
    taken = {known.get(name) for name in names if name not in vague}
    return [None if name in vague and known[name] in taken else known.get(name) for name in names]


def _notes(sheets: list[_Sheet], read: list[str]) -> list[str]:
    notes = [f"Sheets read: {', '.join(read)}."] if read and len(sheets) > 1 else []
    for sheet in sheets:
        if sheet.title not in read and any(any(row) for grid in sheet.grids for row in grid):
            why = "it is hidden" if sheet.hidden else "it has other columns"
            notes.append(f'The sheet "{sheet.title}" was not read: {why}.')
    return notes


def _place(sheet: str, number: int) -> str:
    return f'sheet "{sheet}", row {number}' if sheet else f"row {number}"


def _lines(path: Path, header: _Header, *, named: bool) -> Iterator[Line]:
    sheet, start, columns = header.sheet.title if named else "", header.number, header.columns
    if twice := [name for name, uses in Counter(columns).items() if name and uses > 1]:
        where = _place(sheet, start)
        raise BadInput(f'{path}, {where}: more than one column could be "{twice[0]}".')
    places = {column: place for place, column in enumerate(columns) if column}
    heading_row, unknown = "".join(header.grid[start - 1]), header.others
    for number, row in enumerate(header.grid[start:], start=start + 1):
        # A row with no letter or digit is empty, or a ruled line.
        if re.search(r"[^\W_]", words := "".join(row)) and words != heading_row:
            cells = {column: _cell(row, place) for column, place in places.items()}
            surplus = any(cell.strip() for cell in row[len(columns) :])
            line = Line(number, cells, surplus, sheet, row, unknown)
            if error := next(filter(_FORMULA_ERROR.fullmatch, cells.values()), None):
                raise BadInput(f"{path}, {line.place}: a formula has given the error {error}")
            yield line


def _cell(row: list[str], place: int) -> str:
    cell = row[place].strip() if place < len(row) else ""
    # An export puts ' before anything that a spreadsheet would run.
    cell = cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell
    return unicodedata.normalize("NFC", cell)  # a Mac may write an accent apart from its letter


def _sheets(path: Path) -> list[_Sheet]:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise BadInput(f"Save {path} as XLSX or CSV first.")
    if suffix not in (".xlsx", ".xlsm", ".zip"):
        _require_few_cells(path, text := read_text(path))
        return [_csv_sheet(str(path), text)]
    if not path.is_file():
        raise BadInput(f"{path} must be an ordinary file.")
    return _zipped_sheets(path) if suffix == ".zip" else _worksheets(path)


def _zipped_sheets(path: Path) -> list[_Sheet]:
    """Mailchimp exports a list as a ZIP file, with a CSV file for each status."""
    from nightdesk.parsing import archives  # slow to import

    try:
        parts = archives.unzip(path, (".csv", ".CSV"))
    except Held as error:
        raise BadInput(f"Cannot read {path}. {error}") from error
    if not 0 < len(parts) <= MAX_ZIPPED_FILES:
        raise BadInput(f"{path} must hold from 1 to {MAX_ZIPPED_FILES} CSV files.")
    texts = {name: decode_saved(part) for name, part in parts.items() if "__MACOSX" not in name}
    _require_few_cells(path, "".join(texts.values()))
    return [_csv_sheet(f"{path}/{name}", text) for name, text in texts.items()]


def _require_few_cells(path: Path, text: str) -> None:
    rows = text.count("\n") + text.count("\r") - text.count("\r\n")
    if rows > MAX_CSV_ROWS or sum(map(text.count, SEPARATORS)) > MAX_CSV_CELLS:
        raise BadInput(f"{path} has over {MAX_CSV_ROWS:,} rows or {MAX_CSV_CELLS:,} cells.")


def _csv_sheet(name: str, text: str) -> _Sheet:
    grids: list[Grid] = []
    errors = []
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        grid: Grid = []
        try:
            grid.extend(reader)
        except csv.Error as error:
            broken = f"{name}, row {len(grid) + 1}: a quotation mark is out of place ({error})."
            errors += [broken] if any(len(row) > 1 for row in grid) or not grids else []
        else:
            grids.append(grid)
    return _Sheet(one_line(PurePath(name).stem, 100), grids, errors)


def _worksheets(path: Path) -> list[_Sheet]:
    import openpyxl  # slow to import, like the next

    from nightdesk.parsing import archives

    sheets = []
    cells = 0
    try:
        parts = archives.unzip(path, archives.OFFICE_PARTS)
        for part in parts.values():
            archives.refuse_entities(part)
        book = openpyxl.load_workbook(archives.rezip(parts), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # the size that a sheet states may be wrong
            grid: Grid = []
            for row in sheet.values:
                # Row by row, since a few bytes can name a cell that is a million rows away.
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise Held(f"It spreads over more than {MAX_CELLS // 10**6} million cells.")
                grid.append(["" if cell is None else str(cell) for cell in row])
            # Rows are as long as their last cell, but a header must span its sheet.
            width = max(map(len, grid), default=0)
            for top in grid[:HEADER_WITHIN]:
                cells += width - len(top)
                top += [""] * (width - len(top))
            hidden = sheet.sheet_state != "visible"
            sheets.append(_Sheet(one_line(sheet.title, 100), [grid], hidden=hidden))
    except Exception as error:  # openpyxl has no common class for a damaged file
        raise BadInput(f"Cannot read {path} as a workbook. {explain(error)}") from error
    return sheets


@lru_cache(maxsize=1000)
def plain(heading: str) -> str:
    """As headings are compared: "E-mail (work)" is "email"."""
    return re.sub(r"\(.*?\)|/.*|[\W_]", "", one_line(heading, 200).casefold())
