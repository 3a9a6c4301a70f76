"""Text as a row of words, and finding phrases in it. More phrases take no longer to find."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from nightdesk.text import fold

Value = TypeVar("Value")

_WORD = re.compile(
    r"[A-Z](?:\. ?[A-Z](?=\.)|\.[A-Z]\b)+"  # initials, which are the same without their stops
    r"|[^\W_]+?[a-z\d](?=[A-Z]{3})"  # an acronym that is run onto a name is a word of its own
    r"|[^\W_]+(?:['’][^\W_]+)*|[.,;:?()\n&$€£¥₹]"
)
_POSSESSIVE = re.compile(r"['’]s$")
# The stop after one of these, or after an initial, ends no sentence.
_SHORTENED = re.compile(r"[A-Z](?:\. ?[A-Z])*|St|ST|Mr|Mrs|Ms|Dr|Prof|Rev|Sen|Rep|Gov|Gen")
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

    @property
    def is_possessive(self) -> bool:
        return bool(_POSSESSIVE.search(self.raw))


@lru_cache(maxsize=100_000)
def _key(raw: str) -> str:
    stem = _POSSESSIVE.sub("", fold(raw))
    plain = _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", stem))
    # Without a final s, a plural is the same as its stem.
    return _SAME.get(plain or raw) or (plain.rstrip("s") if len(plain) > 3 else plain) or raw


def composed(text: str) -> str:
    """With each accent as a part of its letter, so that it splits no word."""
    return unicodedata.normalize("NFC", text)


def keys_in(text: str) -> list[str]:
    return list(map(_key, _WORD.findall(composed(text))))


# They are no names, though a sentence or a slogan may give them a capital.
SMALL_WORDS = frozenset(
    keys_in(
        """a after against although and as at because before both but by despite during for from
        however if in last later meanwhile no now of on once since so that the then though to today
        under when while with yes yesterday yet"""
    )
)


def split(text: str) -> list[Word]:
    words: list[Word] = []
    for found in _WORD.finditer(composed(text)):
        if not (found[0] == "." and words and _SHORTENED.fullmatch(words[-1].raw)):
            words.append(Word(_key(found[0]), found[0], *found.span()))
    return words


class Wording:
    """A text in which to look for single phrases, whatever their capitals."""

    def __init__(self, text: str) -> None:
        self._keys = f" {' '.join(word.key for word in split(text))} "

    def has(self, phrase: str) -> bool:
        wanted = Wording(phrase)._keys
        return not wanted.isspace() and wanted in self._keys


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
