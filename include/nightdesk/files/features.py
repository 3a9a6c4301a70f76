"""The register of features: the strips, puzzles and columns that creators send in."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, get_args

from sqlalchemy import Connection, select

from nightdesk.changes import Change, Review, unreviewed
from nightdesk.clock import now
from nightdesk.files import names
from nightdesk.outcomes import BadInput
from nightdesk.project import Project
from nightdesk.settings import Format, Weekday
from nightdesk.sheets import Line, Register, read_table
from nightdesk.store import posts
from nightdesk.store.database import put
from nightdesk.store.tables import features, versions
from nightdesk.text import counted, one_line

HEADINGS = {
    "code": ["feature code", "id"],
    "name": ["feature", "title", "feature name"],
    "pattern": ["file name", "file pattern", "filename pattern"],
    "forum": [],
    "days": ["days of the week", "weekdays", "runs"],
    "lead": ["lead time", "lead days", "deadline"],
    "size": ["expected size"],
    "dpi": ["resolution", "min dpi", "minimum dpi"],
    "widths": ["width"],
    "formats": ["format"],
    "creator": ["creator name", "creators", "byline"],
    "creator_email": ["creator e-mail", "creator address", "email", "e-mail", "email address"],
    "copyright": ["copyright line", "copyright notice"],
    "pages": ["pages are"],
    "parts": ["required parts", "parts required"],
    "solution": ["solution shown", "show solution"],
}

WEEK: tuple[str, ...] = get_args(Weekday)
_SPANS = {"daily": "mon-sun", "everyday": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_HOURS = {"": 24, "d": 24, "h": 1, "w": 168}
DAYS, ONE_WORK = "days", "one work"  # what a file's pages are
SAME_DAY, NEXT_DAY = "same day", "next day"  # when a solution is shown
_PAGES = {"days": DAYS, "day": DAYS, "one work": ONE_WORK, "work": ONE_WORK, "one": ONE_WORK}
_SOLUTION = {"same day": SAME_DAY, "next day": NEXT_DAY, "a day later": NEXT_DAY}
_ADDRESS = re.compile(r"[\w'+=-]+(\.[\w'+=-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)+", re.ASCII)
PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
_UNITS = {"inch": "in", "inches": "in", '"': "in", "pixels": "px"}


def read_days(cell: str) -> list[int]:
    text = re.sub(
        r"\s*(?:[-–—]|\bto\b|\bthrough\b)\s*", "-", cell.lower().replace("every day", "daily")
    )
    days = set()
    for part in set(re.findall(r"[^\s,;|/&+.]+", text)) - {"and", "only"}:
        first, _, last = _SPANS.get(part, _SPANS.get(f"{part}s", part)).partition("-")
        start, end = _weekday(first), _weekday(last or first)
        days |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    if not days:
        raise ValueError(f'"{cell}" names no day')
    return sorted(days)


def write_days(days: list[int]) -> str:
    return "daily" if len(days) == len(WEEK) else " ".join(WEEK[day][:3].title() for day in days)


def _weekday(word: str) -> int:
    fitting = [n for n, day in enumerate(WEEK) if f"{day}s".startswith(word)]
    if len(fitting) != 1:
        raise ValueError(
            f'"{word}" is not clearly one day of the week. Write Mon-Sat, Sun or daily'
        )
    return fitting[0]


def read_lead(cell: str) -> float:
    found = re.fullmatch(
        r"(\d+(?:[.,]\d\d?)?) ?(|d|days?|h|hrs?|hours?|w|wks?|weeks?)", cell.lower()
    )
    if not found or (hours := _number(found[1]) * _HOURS[found[2][:1]]) > 366 * 24:
        raise ValueError(f'the lead time "{cell}" is not like "7 days", "2 weeks" or "12 hours"')
    return hours


def write_lead(hours: float) -> str:
    return f"{hours:g} hours" if hours % 24 else counted(int(hours) // 24, "day")


def read_size(cell: str) -> list[Any]:
    number, unit = r"(\d+(?:[.,]\d{1,3})?)", r'(?:inches|inch|in|"|cm|mm|px|pixels|squares)'
    found = re.fullmatch(
        rf"{number} ?{unit}? ?(?:[x×*]|by) ?{number} ?({unit})", cell.lower().replace("”", '"')
    )
    if not found or not (_number(found[1]) and _number(found[2])):
        raise ValueError(
            f'the size "{cell}" is not like "13x4 in". Its unit may be in, cm, mm, px or squares'
        )
    kind = _UNITS.get(found[3], found[3])
    if kind not in PER_INCH and not (found[1] + found[2]).isdecimal():
        raise ValueError(f'the size "{cell}" must be in whole numbers, with no separators')
    return [_number(found[1]), _number(found[2]), kind]


def write_size(size: list[Any]) -> str:
    width, height, unit = size
    return f"{round(width, 3):g}x{round(height, 3):g} {unit}"


def read_numbers(cell: str) -> list[int]:
    parts = re.findall(r"[^\s,;|/]+", re.sub(r"(?i)px|dpi|\.0+\b", "", cell))
    if not parts or not all(re.fullmatch(r"[1-9]\d*", p) and 16 <= int(p) <= 8000 for p in parts):
        raise ValueError(
            f'"{cell}" must be whole numbers from 16 to 8000, with no separators inside'
        )
    return list(map(int, parts))


def read_formats(cell: str) -> list[str]:
    formats = re.findall(r"\w+", cell.lower().replace("jpg", "jpeg"))
    if not set(formats) <= set(get_args(Format)):
        raise ValueError(f'"{cell}" must be among {", ".join(get_args(Format))}')
    return list(dict.fromkeys(formats))


def read_addresses(cell: str) -> list[str]:
    """As a mail program copies them, too: Name <address>."""
    bare = re.sub(r'("[^"]*"|[^<>@,;|"])*<([^<>]*)>', r" \2 ", cell.lower()).replace("mailto:", "")
    found = re.findall(r"[^\s,;|]+", bare)
    if not found or not all(map(_ADDRESS.fullmatch, found)):
        raise ValueError(f'"{cell}" is not a mail address')
    return list(dict.fromkeys(found))


def read_parts(cell: str) -> list[str]:
    words = re.sub(r"\bb ?& ?w\b|black (&|and) white", "bw", cell.lower())
    parts = [
        names.part_called(word)
        for word in re.findall(r"[^\s,;|/&+]+", words)
        if word not in ("and", "both")
    ]
    if not parts or not all(parts):
        raise ValueError(f'the parts "{cell}" must be among {", ".join(names.ALL)}')
    return [part for part in names.ALL if part in parts]


def _read_choice(column: str, choices: dict[str, str], cell: str) -> str:
    if chosen := choices.get(cell.lower().replace("-", " ")):
        return chosen
    allowed = '" or "'.join(dict.fromkeys(choices.values()))
    raise ValueError(f'{column} must be "{allowed}", not "{cell}"')


def _number(text: str) -> float:
    return float(text.replace(",", "."))


_READERS: dict[str, Callable[[str], Any]] = {
    "pattern": names.checked,
    "days": read_days,
    "lead": read_lead,
    "size": read_size,
    "dpi": lambda cell: read_numbers(cell)[0],
    "widths": read_numbers,
    "formats": read_formats,
    "creator_email": read_addresses,
    "pages": partial(_read_choice, "pages", _PAGES),
    "parts": read_parts,
    "solution": partial(_read_choice, "solution", _SOLUTION),
}
_LONGEST = {"creator_email": 1000, "copyright": 1000}  # cells that may have over 200 letters


@dataclass(frozen=True)
class Feature:
    code: str
    name: str
    pattern: str = ""
    forum: str = ""
    days: list[int] = field(default_factory=lambda: list(range(7)))  # Monday is 0
    lead: float | None = None  # hours before its day begins that it is due
    size: list[Any] | None = None  # width, height, and "px", "squares" or a unit of PER_INCH
    dpi: int = 300
    widths: list[int] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    creator: str = ""
    creator_email: list[str] = field(default_factory=list)
    copyright: str = ""
    pages: str = ""  # DAYS or ONE_WORK, if the register says
    parts: list[str] = field(default_factory=list)  # that each day must have
    solution: str = SAME_DAY

    @property
    def forum_name(self) -> str:
        return self.forum or self.name

    def days_from(self, first: date, count: int) -> list[date]:
        """The next so many on which it runs."""
        every = (first + timedelta(days=n) for n in range(count * len(WEEK)))
        return [day for day in every if day.weekday() in self.days][:count]

    def copyright_on(self, day: date) -> str:
        line = self.copyright.replace("{year}", str(day.year))
        return f"© {line}" if line and not re.search(r"(?i)©|\(c\)|copyright", line) else line


def read_file(path: Path, known: dict[str, Feature]) -> Register[Feature]:
    """The file's features and its bad rows. A row updates the `known` one with its code."""
    found: dict[str, Feature] = {}
    problems = []
    table = read_table(path, HEADINGS, required=["code"])
    for line in table.lines:
        try:
            feature = from_line(line, known)
            if feature.name in ("total", "totals"):  # its code, for want of a name
                raise ValueError("it looks like a row of totals. If it is a feature, name it")
            if found.setdefault(feature.code, feature) != feature:
                raise ValueError(f'an earlier row has the code "{feature.code}" too')
        except ValueError as problem:
            problems.append(line.problem(problem))
    return Register(list(found.values()), problems, table.ignored, table.notes)


def import_file(project: Project, path: Path, review: Review = unreviewed) -> Register[Feature]:
    known = project.db.query(load)
    found = read_file(path, known)
    changed = [feature for feature in found.entries if known.get(feature.code) != feature]
    changes = [_change(known.get(feature.code), feature) for feature in changed]
    review(changes, found.problems)
    with project.db.write() as tx:
        save(tx, changed)
        make_forums(tx, found.entries, known)
    return found.with_counts(changes)


def _change(before: Feature | None, after: Feature) -> Change:
    return Change((before or after).name, cells_of(before) if before else None, cells_of(after))


def make_forums(tx: Connection, some: list[Feature], before: dict[str, Feature]) -> None:
    earlier = (before.get(feature.code, feature).forum_name for feature in some)
    posts.make_forums(tx, (feature.forum_name for feature in some), earlier)


def cells_of(feature: Feature) -> dict[str, str]:
    """Under HEADINGS, as they can be read again."""
    return {
        "code": feature.code,
        "name": feature.name,
        "pattern": feature.pattern,
        "forum": feature.forum,
        "days": write_days(feature.days),
        "lead": "" if feature.lead is None else write_lead(feature.lead),
        "size": write_size(feature.size) if feature.size else "",
        "dpi": str(feature.dpi),
        "widths": " ".join(map(str, feature.widths)),
        "formats": " ".join(feature.formats),
        "creator": feature.creator,
        "creator_email": " ".join(feature.creator_email),
        "copyright": feature.copyright,
        "pages": feature.pages,
        "parts": " ".join(feature.parts),
        "solution": feature.solution,
    }


def from_line(line: Line, known: dict[str, Feature]) -> Feature:
    """Raises ValueError."""
    if line.surplus:
        raise ValueError("it has more cells than the header. Separate the parts of a list with |")
    cells = {column: one_line(cell) for column, cell in line.cells.items()}
    for column, cell in cells.items():
        if len(cell) > (longest := _LONGEST.get(column, 200)):
            raise ValueError(
                f"its {column.replace('_', ' ')} is longer than {longest:,} characters"
            )
    code = cells.pop("code").lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", code):  # it becomes a folder's name
        raise ValueError(f'the code "{code}" must be letters, digits, - and _')
    blank = Feature(code, code)
    fields: dict[str, Any] = {
        column: _READERS.get(column, str)(cell) if cell else getattr(blank, column)
        for column, cell in cells.items()
    }
    return replace(known.get(code, blank), **fields)


def load(connection: Connection) -> dict[str, Feature]:
    rows = connection.execute(select(features).order_by(features.c.code))
    return {row.code: Feature(**row.fields) for row in rows}


def added_at(connection: Connection) -> dict[str, datetime]:
    return {row.code: row.added_at for row in connection.execute(select(features))}


def remove(tx: Connection, feature: Feature) -> None:
    if tx.scalar(select(versions.c.item_id).filter_by(code=feature.code).limit(1)):
        raise BadInput(f"{feature.name} has files, so it stays. Empty its lead time to end alarms.")
    tx.execute(features.delete().filter_by(code=feature.code))


def save(tx: Connection, changed: list[Feature]) -> None:
    rows = ({"code": each.code, "fields": asdict(each), "added_at": now()} for each in changed)
    put(tx, features, *rows, only=["fields"])
