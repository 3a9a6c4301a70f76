"""Hostile workbooks, and a good one after them."""

import io
import zipfile

import openpyxl
import pytest

from nightdesk import sheets
from nightdesk.outcomes import BadInput
from nightdesk.press import register
from tests.hostile import bombs
from tests.hostile.cap import capped
from tests.newsroom import Newsroom

SHEET = "xl/worksheets/sheet1.xml"


def workbook(edit=str):
    book = openpyxl.Workbook()
    for row in ("name", "Oakhurst BID"):
        book.active.append([row])
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(edited := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name).decode()) if name == SHEET else old.read(name))
    return edited.getvalue()


def take(home, books):
    sheets.MAX_CELLS = 1_000_000  # in this process only
    with Newsroom(home) as desk:
        path, complaints = home / "register.xlsx", []
        for book in books:
            path.write_bytes(book)
            with pytest.raises(BadInput) as raised:
                register.import_file(desk.project, path)
            complaints.append(str(raised.value))
        path.write_bytes(workbook())
        return complaints, register.import_file(desk.project, path).new


def test_entities_and_bombs_in_a_workbook(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")

    def with_entities(kind):
        return workbook(lambda xml: bombs.with_entities(xml, "A1:A2", secret.as_uri())[kind])

    def with_rows(rows):
        return workbook(lambda xml: xml.replace("</sheetData>", f"{rows}</sheetData>"))

    wide = "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(3, 30_000))
    cases = [
        *((with_entities(k), "defines XML entities") for k in ("nested", "repeated", "external")),
        (bombs.archive(SHEET, declared=2 * 10**9), "unpacks to over 100 MB"),
        (bombs.archive(SHEET, declared=1000), "is damaged"),
        (with_rows(wide), "million cells"),
        (with_rows('<row r="4000000000"/>'), "million cells"),
    ]
    complaints, new = capped(take, tmp_path, [book for book, _ in cases])
    for complaint, (_, why) in zip(complaints, cases, strict=True):
        assert why in complaint
    assert new == 1
