"""Columns as plain text."""

import re
from collections.abc import Iterator
from html import escape

from nightdesk.outcomes import Held
from nightdesk.parsing import Column, File, FileParser

# Lines that a program has wrapped are about this long.
WRAPPED = range(45, 101)


def paragraphs(text: str) -> Iterator[str]:
    """Blank lines or indents part them. Where nothing is wrapped, each line is one."""
    for block in re.split(r"\n\s*\n|\n(?=\t| {2,})", text.strip()):
        lines = [escape(line.strip()) for line in block.splitlines()]
        lengths = [len(line.strip()) for line in block.splitlines()]
        if max(lengths, default=0) >= WRAPPED.stop or (
            block == text.strip() and not is_wrapped(block)
        ):
            yield from lines
        else:
            ends = (" " if length in WRAPPED else "<br>" for length in lengths[:-1])
            yield "".join(line + end for line, end in zip(lines, [*ends, ""], strict=False))


def is_wrapped(block: str) -> bool:
    return bool(re.search(r"[\w,] *\n[a-z]", block))


def read(file: File) -> Column:
    if "\0" in file.text:
        raise Held("The file is named .txt, but is not text.")
    return Column.from_html("\n".join(f"<p>{words}</p>" for words in paragraphs(file.text)))


parser = FileParser(claims=lambda file: file.suffix == ".txt", read=read, fallback=True)
