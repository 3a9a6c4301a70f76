"""Columns as Word documents (.docx)."""

import zipfile

from lxml import etree

from nightdesk.outcomes import Held
from nightdesk.parsing import Column, File, FileParser
from nightdesk.parsing.archives import OFFICE_PARTS, require_harmless, rezip, unzip

STYLES = "p[style-name='Title'] => h1:fresh\nr[style-name='Emphasis'] => em"
OFF = ("0", "false", "off")


def parse(data: bytes) -> etree._Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def value(element: etree._Element, path: str, attribute: str = "val") -> str | None:
    """None if nothing is at the path. Word has two namespaces, so any will do."""
    found = element.find(path, {"": "*"})
    if found is None:
        return None
    return found.get(f"{{{etree.QName(found).namespace}}}{attribute}", "")


def is_hidden(run: etree._Element, styles: dict[str | None, etree._Element]) -> bool:
    """The run decides, or else its style, or else its paragraph's."""
    paragraph = next(run.iterancestors("{*}p"), run)
    deciders = [run]
    for name in (value(run, "rPr/rStyle"), value(paragraph, "pPr/pStyle")):
        while name and name in styles and styles[name] not in deciders:
            deciders.append(styles[name])
            name = value(styles[name], "basedOn")
    answers = (value(each, "rPr/vanish") for each in deciders)
    return next((answer not in OFF for answer in answers if answer is not None), False)


def as_seen(part: bytes, styles: dict[str | None, etree._Element]) -> bytes:
    """mammoth knows neither hidden text nor double strokes."""
    root = parse(part)
    for run in list(root.iter("{*}r")):
        if is_hidden(run, styles):  # a field's start and end must stay paired
            run[:] = run.findall("{*}fldChar")
        elif value(run, "rPr/dstrike") not in (None, *OFF):
            etree.strip_elements(run, "{*}strike")
            for stroke in run.findall("{*}rPr/{*}dstrike"):
                stroke.tag = f"{{{etree.QName(stroke).namespace}}}strike"
    return etree.tostring(root)


def visible(parts: dict[str, bytes]) -> dict[str, bytes]:
    listed = parse(parts.get("word/styles.xml", b"<none/>"))
    styles = {value(style, ".", "styleId"): style for style in listed.iter("{*}style")}
    return parts | {
        name: as_seen(part, styles) for name, part in parts.items() if name.startswith("word/")
    }


def read(file: File) -> Column:
    parts = unzip(file.path, OFFICE_PARTS)
    require_harmless(b"".join(parts.values()))

    import mammoth  # slow to import, and of no use to other parsers

    try:
        result = mammoth.convert_to_html(
            rezip(visible(parts)),
            style_map=STYLES,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
        )
    except (OSError, KeyError, ValueError, etree.XMLSyntaxError) as error:
        raise Held("The file is not a Word document that can be read.") from error
    return Column.from_html(result.value)


parser = FileParser(
    claims=lambda file: file.suffix == ".docx",
    read=read,
    is_whole=lambda file: zipfile.is_zipfile(file.path),
)
