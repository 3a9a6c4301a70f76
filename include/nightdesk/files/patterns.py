"""Patterns for file names, such as ga{yy}{mm}{dd}*."""

import re
from datetime import date
from functools import cache

from nightdesk.clock import now
from nightdesk.outcomes import Held

_PIECES = {
    "{yyyy}": r"(?P<year>\d{4})",
    "{yy}": r"(?P<year>\d\d)",
    "{mm}": r"(?P<month>\d\d)",
    "{dd}": r"(?P<day>\d\d)",
    "{date}": r"[-_ .]?(?P<year>(?:19|20)\d\d|\d\d)"
    r"(?P<gap>[-_.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)",
    "*": r"([^/]*?)",
    "?": r"([^/])",
}
DEFAULT = "{code}{date}*"


def checked(pattern: str) -> str:
    fields = re.findall(r"\{[^{}]*\}", pattern.lower())
    if unknown := set(fields) - {*_PIECES, "{code}"}:
        raise ValueError(f"the pattern has {min(unknown)}, which means nothing")
    dated = sorted(field.replace("yyyy", "yy") for field in fields if field != "{code}")
    if dated not in (["{date}"], ["{dd}", "{mm}", "{yy}"]):
        raise ValueError(
            "the pattern needs {date}, or {yy} or {yyyy} with {mm} and {dd}, once each"
        )
    if pattern.count("*") > 3:
        raise ValueError("the pattern has more than three *")
    return pattern


@cache
def _compiled(pattern: str, code: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{\w+\}|[*?])", pattern.lower().replace("\\", "/").strip("/"))
    body = "".join(
        _PIECES.get(piece) or re.escape(code if piece == "{code}" else piece) for piece in pieces
    )
    # A date is not cut out of a longer number.
    body = body.replace(r"\d\d)([^/]*?)", r"\d\d)(?!\d)([^/]*?)").replace(
        r"\d{4})([^/]*?)", r"\d{4})(?!\d)([^/]*?)"
    )
    return re.compile(rf"(?:.*/)?{body}(?:\.\w+)?", re.IGNORECASE | re.DOTALL)


def match(pattern: str, code: str, path: str) -> tuple[date, list[str]] | None:
    """The day that the path names, and what the pattern's * and ? stood for."""
    found = _compiled(pattern or DEFAULT, code).fullmatch(path)
    if found is None:
        return None
    year, month, day = (int(found[name]) for name in ("year", "month", "day"))
    if year < 100:  # no further ahead than ten years
        year += 2000 if year <= now().year % 100 + 10 else 1900
    named = set(found.re.groupindex.values())
    rest = [text for n, text in enumerate(found.groups(), start=1) if n not in named]
    try:
        return date(year, month, day), rest
    except ValueError:
        raise Held(
            f"The date in its name, year {year}, month {month}, day {day}, does not exist."
        ) from None
