"""Columns in Rich Text Format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from nightdesk.parsing import Column, File, FileParser

TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\.|[{}]", re.DOTALL)
# striprtf gives plain text. So each change of style is written into the text, as the style's
# number between two of this private-use character.
MARK = "\U000f0000"
TAGS = {"i": "em", "b": "strong", "strike": "s", "striked": "s"}
UNSEEN = {"v", "deleted", "mvf"}  # hidden, and deleted or moved away with changes tracked
LINK = re.compile(r'HYPERLINK\s+"?((?:https?|mailto):[^"\s]+)', re.IGNORECASE)
# The character sets that striprtf does not know.
CHARSET = re.compile(rb"\\rtf1?\s*\\(mac|pca|pc)(?![a-z])")
ENCODINGS = {b"mac": "mac_roman", b"pc": "cp437", b"pca": "cp850"}


@dataclass(frozen=True)
class Style:
    switches: frozenset[str] = frozenset()
    link: str = ""

    def html(self, words: str) -> str:
        html = escape(words)
        for tag in dict.fromkeys(tag for word, tag in TAGS.items() if word in self.switches):
            html = f"<{tag}>{html}</{tag}>"
        return f'<a href="{escape(self.link)}">{html}</a>' if self.link else html


def claims(file: File) -> bool:
    return file.head.lstrip().startswith(b"{\\rtf") or file.suffix == ".rtf"


def is_whole(file: File) -> bool:
    braces = [token[0] for token in TOKEN.finditer(file.data.decode("latin-1"))]
    return 0 < braces.count("{") <= braces.count("}")


def with_marks(source: str, encoding: str) -> tuple[str, list[Style]]:
    """The marked source, and the styles that its marks number."""
    styles = [Style()]
    groups = [Style()]  # one for each group that is open
    instruction = 0  # where that of the current field starts

    def mark(token: re.Match[str]) -> str:
        nonlocal instruction
        before, word = groups[-1], token[1]
        if token[0] == "{":
            groups.append(before)
        elif token[0] == "}" and len(groups) > 1:
            groups.pop()
        elif word == "plain":
            groups[-1] = Style(link=before.link)
        elif word in TAGS or word in UNSEEN:
            switches = before.switches - {word} if token[2] == "0" else before.switches | {word}
            groups[-1] = replace(before, switches=switches)
        elif word == "fldinst":
            instruction = token.end()
        elif word == "fldrslt" and instruction:
            code = rtf_to_text("{" + source[instruction : token.start()], encoding, "replace")
            instruction = 0
            if link := LINK.search(code):
                groups[-1] = replace(before, link=link[1])
        elif word == "field" or (word, token[2]) == ("ansicpg", "10000"):
            # striprtf would print a link's address after its words, and take Mac Roman for UTF-8.
            return "{}"
        if groups[-1] == before:
            return token[0]
        styles.append(groups[-1])
        return f"{token[0]}{MARK}{len(styles) - 1}{MARK}"

    return TOKEN.sub(mark, source), styles


def lines(text: str, styles: list[Style]) -> Iterator[list[tuple[Style, str]]]:
    """The runs that can be seen in each. A line end that cannot be seen ends nothing."""
    line: list[tuple[Style, str]] = []
    pieces = ["0", *text.split(MARK)]
    for number, words in zip(pieces[::2], pieces[1::2], strict=True):
        style = styles[int(number)]
        if style.switches & UNSEEN:
            continue
        for index, part in enumerate(re.split(r"[\n\r\u2028\u2029]", words)):
            if index:
                yield line
                line = []
            if part:
                line.append((style, part))
    yield line


def paragraph(line: list[tuple[Style, str]]) -> str:
    html = "".join(
        style.html("".join(words for _, words in runs).replace("|", " | "))
        for style, runs in groupby(line, key=lambda run: run[0])
    )
    return f"<p>{html.rstrip('| ')}</p>"  # a bar ends each cell of a table


def read(file: File) -> Column:
    if charset := CHARSET.search(file.head):
        encoding = ENCODINGS[charset[1]]
        source = file.data.decode(encoding)
    else:
        encoding = "mac_roman" if b"\\ansicpg10000" in file.head else "cp1252"
        source = file.text
    marked, styles = with_marks(source.replace(MARK, ""), encoding)
    html = "\n".join(map(paragraph, lines(rtf_to_text(marked, encoding, "replace"), styles)))
    # Characters beyond the first 65,536, such as emoji, come as two halves.
    return Column.from_html(html.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


parser = FileParser(claims=claims, read=read, is_whole=is_whole)
