"""Text as a row of words, and finding phrases in it. More phrases take no longer to find."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")

# An acronym that is run onto a name, as in "TownBID", is a word of its own.
_WORD = re.compile(r"[^\W_]+?[a-z\d](?=[A-Z]{3})|[^\W_]+(?:['’][^\W_]+)*|[.,;:?()\n&$€£¥₹]")
_NOT_A_LETTER = re.compile(r"\W")
_SAME = {"&": "and", "saint": "st"}
_SENTENCE_ENDS = {".", "?", ":", "\n"}


class Word(NamedTuple):
    key: str  # what is compared
    raw: str
    start: int
    end: int

    @property
    def is_capital(self) -> bool:
        return self.raw[0].isupper()


@lru_cache(maxsize=100_000)
def _key(raw: str) -> str:
    plain = _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", raw.casefold()))
    # Without a final s, a plural or a possessive is the same as its stem.
    return _SAME.get(plain or raw) or (plain.rstrip("s") if len(plain) > 3 else plain) or raw


def keys_in(text: str) -> list[str]:
    return list(map(_key, _WORD.findall(text)))


def split(text: str) -> list[Word]:
    words: list[Word] = []
    for found in _WORD.finditer(text):
        if not (found[0] == "." and words and words[-1].key == "st"):
            words.append(Word(_key(found[0]), found[0], *found.span()))
    return words


def opens_sentence(words: list[Word], position: int) -> bool:
    return position == 0 or words[position - 1].key in _SENTENCE_ENDS


def has_capitals_of(phrase: list[Word], found: list[Word], *, strictly: bool) -> bool:
    """Rugby is not rugby. Strictly, US is not Us either."""
    return all(
        (not ours.is_capital or theirs.is_capital)
        and not (strictly and ours.raw[:2].isupper() and not theirs.raw[:2].isupper())
        for ours, theirs in zip(phrase, found, strict=True)
    )


class Phrases(Generic[Value]):
    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], list[Value]] = {}
        self._longest: dict[str, int] = {}

    def add(self, phrase: list[Word], value: Value) -> None:
        if keys := tuple(word.key for word in phrase):
            self._values.setdefault(keys, []).append(value)
            self._longest[keys[0]] = max(self._longest.get(keys[0], 0), len(keys))

    def find(
        self, words: list[Word], fits: Callable[[Value, list[Word]], bool]
    ) -> Iterator[tuple[int, int, list[Value]]]:
        """(first, end, values) of each phrase that fits: the longest, from left to right."""
        keys = tuple(word.key for word in words)
        free = 0
        for first, key in enumerate(keys):
            if first < free or key not in self._longest:
                continue
            for end in range(min(first + self._longest[key], len(keys)), first, -1):
                values = self._values.get(keys[first:end], ())
                if fitting := [value for value in values if fits(value, words[first:end])]:
                    yield first, end, fitting
                    free = end
                    break
