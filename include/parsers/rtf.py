"""Columns in Rich Text Format."""

import re
from collections.abc import Iterator
from html import escape

from striprtf.striprtf import rtf_to_text

from nightdesk.parsing import Column, File, FileParser

TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\.|[{}]", re.DOTALL)
# striprtf gives plain text. So each change of style is written into the text as one of these
# private-use characters: plain, italic, bold, both.
MARKS = "\U000f0000\U000f0001\U000f0002\U000f0003"
TAGS = ["{}", "<em>{}</em>", "<strong>{}</strong>", "<strong><em>{}</em></strong>"]
BITS = {"i": 1, "b": 2}


def claims(file: File) -> bool:
    return file.head.lstrip().startswith(b"{\\rtf") or file.suffix == ".rtf"


def is_whole(file: File) -> bool:
    braces = [token[0] for token in TOKEN.finditer(file.data.decode("latin-1"))]
    return 0 < braces.count("{") <= braces.count("}")


def with_marks(source: str) -> str:
    styles = [0]  # one for each group that is open

    def mark(token: re.Match[str]) -> str:
        before = styles[-1]
        if token[0] == "{":
            styles.append(before)
        elif token[0] == "}" and len(styles) > 1:
            styles.pop()
        elif token[1] == "plain":
            styles[-1] = 0
        elif bit := BITS.get(token[1]):
            styles[-1] = before & ~bit if token[2] == "0" else before | bit
        return token[0] + (MARKS[styles[-1]] if styles[-1] != before else "")

    return TOKEN.sub(mark, source)


def paragraphs(text: str) -> Iterator[str]:
    style = 0
    for line in text.splitlines():
        runs: list[tuple[int, str]] = []
        for piece in filter(None, re.split(f"([{MARKS}])", line.replace("|", " | ").rstrip("| "))):
            if piece in MARKS:
                style = MARKS.index(piece)
            elif runs and runs[-1][0] == style:
                runs[-1] = style, runs[-1][1] + piece
            else:
                runs.append((style, piece))
        yield f"<p>{''.join(TAGS[style].format(escape(words)) for style, words in runs)}</p>"


def read(file: File) -> Column:
    text = rtf_to_text(with_marks(file.text), errors="replace")
    # Characters beyond the first 65,536, such as emoji, come as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Column.from_html("\n".join(paragraphs(text)))


parser = FileParser(claims=claims, read=read, is_whole=is_whole)
