"""Which part of a day's work a file is, going by the words in its path."""

import re
from pathlib import PurePosixPath

from nightdesk.outcomes import Held

MAIN = "main"
ALL = (MAIN, "colour", "mono", "solution", "colour-solution", "mono-solution")
_SIGNS = {
    "colour": "colour color col cmyk rgb c",
    "mono": "mono bw bandw grey gray greyscale grayscale k",
    "solution": "solution solutions soln sol solved filled answer answers answerkey ans key",
}
_PART_OF = {word: part for part, words in _SIGNS.items() for word in words.split()}
# Words that tell one upload or export from another, and so do not make a title.
_REVISIONS = re.compile(
    r"v|r|ver|version|rev|revised|revision|fix|fixed|final|corr|corrected|correction|new|update|"
    r"updated|redo|resend|copy|dpi|px|hi|lo|high|low|res|hires|lores|print|web|scale"
)


def of(path: str, wildcards: list[str]) -> str:
    """From what a * matched, unless that is a title, and from a folder named for just the part."""
    folders = (
        "".join(_words(name)) for name in PurePosixPath(path).parent.parts if name[-1:].isalpha()
    )
    signs = {name for name in folders if len(name) > 1}
    for words in map(_words, wildcards):
        if all(word in _PART_OF or _REVISIONS.fullmatch(word) for word in words):
            signs.update(words)
    named = {_PART_OF.get(word) for word in signs}
    if {"colour", "mono"} <= named:
        raise Held("Its path says both colour and mono.")
    return "-".join(part for part in _SIGNS if part in named) or MAIN


def mentioned(name: str) -> set[str]:
    """The parts that a name has a word for, even inside a title."""
    return {_PART_OF[word] for word in _words(name) if word in _PART_OF and len(word) > 1}


def _words(text: str) -> list[str]:
    spaced = re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text).lower()
    plain = re.sub(r"\bb ?(&|and|[-+ ]) ?w\b|black[- ]?(&|and)[- ]?white", "bw", spaced)
    return re.findall(r"[^\W\d]+", plain)
