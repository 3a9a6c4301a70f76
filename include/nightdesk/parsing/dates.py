"""Dates as pages write them."""

import re
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from nightdesk.clock import now

# Two readings that differ in every guess: whatever they agree on, the text really says.
_GUESSES = [
    (datetime(2000, 1, 1, 0, tzinfo=UTC), True),
    (datetime(2004, 3, 2, 1, tzinfo=UTC), False),
]


def read_date(text: str) -> str:
    """ISO 8601, keeping the offset. ValueError if a day, month or year would have to be guessed."""
    text = text.strip()
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(text).isoformat(timespec="seconds")
    except ValueError:
        return _read_words(text[:100])


def _read_words(text: str) -> str:
    year_first = bool(re.match(r"\D*\d{4}\b", text))
    try:
        first, second = (
            parser.parse(
                text, default=guess, dayfirst=flag and not year_first, fuzzy=True, ignoretz=True
            ).date()
            for guess, flag in _GUESSES
        )
    except (ValueError, OverflowError):
        raise ValueError(f'"{text}" is not a date') from None
    if first != second:
        raise ValueError(f'"{text}" could mean more than one day')
    return first.isoformat()


def is_plausible(iso: str) -> bool:
    """Neither in the future, nor a placeholder such as 1970."""
    moment = datetime.fromisoformat(iso)
    # With no offset it may be the time in the easternmost zone.
    latest = now() + timedelta(hours=1 if moment.tzinfo else 14)
    return moment.year > 1980 and moment.replace(tzinfo=moment.tzinfo or UTC) <= latest
