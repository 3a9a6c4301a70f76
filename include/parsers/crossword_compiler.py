"""Crossword Compiler's XML, and .jpz files, which are that XML, perhaps zipped."""

import re
import zipfile
from html import escape

from lxml import etree

from nightdesk.outcomes import Held
from nightdesk.parsing import Clue, Crossword, File, FileParser, Square
from nightdesk.parsing.archives import ZIP, is_whole_xml, parse_xml, unzip
from nightdesk.parsing.crosswords import MAX_SIDE, Place

Element = etree._Element
BARS = {"top-bar": "T", "right-bar": "R", "bottom-bar": "B", "left-bar": "L"}


def claims(file: File) -> bool:
    return file.suffix == ".jpz" or "<crossword-compiler" in file.opening


def is_whole(file: File) -> bool:
    return zipfile.is_zipfile(file.path) if file.head.startswith(ZIP) else is_whole_xml(file.data)


def xml_of(file: File) -> bytes:
    if not file.head.startswith(ZIP):
        return file.data
    return max(unzip(file.path).values(), key=len, default=b"")


def read(file: File) -> Crossword:
    root = parse_xml(xml_of(file))
    grid = root.find(".//grid")
    if grid is None:
        raise Held("The file has no crossword grid in it.")
    words = {word.get("id"): places_of(word) for word in root.iter("word")}
    clues = []
    for group in root.iter("clues"):
        heading = text_of(group.find("title"))
        direction = heading.capitalize() if heading.lower() in ("across", "down") else heading
        clues += [clue_of(c, direction, words.get(c.get("word"), ())) for c in group.iter("clue")]
    cells = (cell for cell in grid.iter("cell") if cell.get("type") != "void")
    return Crossword(
        int(grid.get("width", 0)),
        int(grid.get("height", 0)),
        {(int(cell.get("x", 0)) - 1, int(cell.get("y", 0)) - 1): square_of(cell) for cell in cells},
        clues,
        title=text_of(root.find(".//metadata/title")),
        author=text_of(root.find(".//metadata/creator")),
        copyright=text_of(root.find(".//metadata/copyright")),
        notes=text_of(root.find(".//metadata/description"))
        or text_of(root.find(".//instructions")),
    )


def square_of(cell: Element) -> Square:
    if cell.get("type") == "block":
        return Square(block=True)
    return Square(
        answer=cell.get("solution", ""),
        number=cell.get("number", ""),
        circled=cell.get("background-shape") == "circle",
        shaded=cell.get("background-color", "#ffffff").lower() != "#ffffff",
        given=cell.get("hint") == "true" or cell.get("type") == "clue",
        bars="".join(side for name, side in BARS.items() if cell.get(name) == "true"),
    )


def places_of(word: Element) -> tuple[Place, ...]:
    """A word is one run such as x="1-4" y="2", or several."""

    def span(text: str) -> range:
        first, _, last = text.partition("-")
        start, end = (min(int(number), MAX_SIDE + 1) - 1 for number in (first, last or first))
        return range(start, end + 1) if start <= end else range(start, end - 1, -1)

    runs = (run for run in word.iter("word", "cells") if run.get("x"))
    return tuple((x, y) for r in runs for y in span(r.get("y", "")) for x in span(r.get("x", "")))


def clue_of(clue: Element, direction: str, places: tuple[Place, ...]) -> Clue:
    inner = escape(clue.text or "") + "".join(etree.tostring(child, encoding=str) for child in clue)
    label = clue.get("number", "")
    number = re.split(r"[,/ ]", label)[0]
    inner = re.sub(r' xmlns="[^"]*"', "", " ".join(inner.split()))
    return Clue(direction, number, inner, clue.get("format", ""), label * (label != number), places)


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


parser = FileParser(claims=claims, read=read, is_whole=is_whole)
