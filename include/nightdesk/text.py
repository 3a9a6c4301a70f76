"""Plain text from what people save and send."""

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from nightdesk.outcomes import BadInput

MAX_FILE_BYTES = 50_000_000
# PostgreSQL refuses NUL, UTF-8 lone surrogates, and XML the last two. A terminal obeys the rest.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Accents go. These letters are no plain letter with an accent to Unicode, but are typed as one.
_PLAIN = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "ı": "i",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
}
_FOLDED = str.maketrans(_PLAIN | {"‘": "'", "’": "'"}) | dict.fromkeys(range(0x300, 0x370))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def one_line(text: str, limit: int = 2000) -> str:
    return printable(" ".join(text.split()))[:limit]


def whole_line(typed: str, limit: int, what: str) -> str:
    """For what a person wrote, which must never be cut. `what` begins the error's sentence."""
    if len(line := one_line(typed, len(typed))) > limit:
        raise BadInput(f"{what} may have at most {limit:,} characters.")
    return line


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 10) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    *first, last = (
        words if len(words) <= most + 1 else [*words[:most], f"{len(words) - most:,} more"]
    )
    return f"{', '.join(first)} and {last}" if first else last


def fold(text: str) -> str:
    """As searches compare it: in lower case, without accents, and with straight apostrophes.

    The search indexes hold its results, so a change here needs a migration that makes them again.
    """
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFD", text).casefold().translate(_FOLDED)
    return unicodedata.normalize("NFC", plain)


def search_words(typed: str) -> list[str]:
    """Folded, and less any possessive, so that Saltmere's finds Saltmere."""
    return [word.removesuffix("'s") or word for word in fold(typed).split()]


def decode(data: bytes, charset: str = "utf-8", legacy: str = "cp1252") -> str:
    from bs4 import UnicodeDammit  # slow to import, and `--help` has no use for it

    encodings = [charset, "utf-8", legacy, "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or "" if data else ""


def decode_saved(data: bytes) -> str:
    """A file that a person saved: in Unicode, or else in Windows' or the Mac's old encoding."""
    from charset_normalizer import from_bytes

    # It is not asked about UTF-8, which it takes for Windows-1252 on seeing a ™. With its default
    # samples and thresholds, it takes one Windows file in twenty for a Mac's.
    likeliest = from_bytes(
        data,
        cp_isolation=["cp1252", "mac_roman"],
        steps=1,
        chunk_size=100_000,
        threshold=math.inf,
        language_threshold=0.85,
        preemptive_behaviour=False,
    ).best()
    return decode(data, legacy=likeliest.encoding if likeliest else "cp1252")


def read_text(path: Path) -> str:
    try:
        # A named pipe that nobody writes to would never open.
        with open(path, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            data = file.read(MAX_FILE_BYTES + 1)  # a device has no size, and may have no end
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over {MAX_FILE_BYTES // 10**6} MB.")
    return decode_saved(data)
