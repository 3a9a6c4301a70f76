import openpyxl
import pytest

from nightdesk.outcomes import BadInput
from nightdesk.press.register import Entity, read_file

CLEAN = 'name,aliases,places\nCafé Quarter BID,CQ BID|The Café’s,"Old Town|Eastbrook, East"\nLove Thornwick,,Thornwick\n'  # noqa: E501
EXPECTED = [
    Entity(
        "café-quarter-bid",
        "Café Quarter BID",
        ("CQ BID", "The Café’s"),
        ("Old Town", "Eastbrook, East"),
    ),
    Entity("love-thornwick", "Love Thornwick", (), ("Thornwick",)),
]
SEMICOLONS = CLEAN.replace(",", ";").replace("; East", ", East")
SAVED = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons": SEMICOLONS.encode(),
    "Excel's hint": f"sep=;\n{SEMICOLONS}".encode(),
    "Unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "title and empty rows": f"Name list; 2026\n,,\n\n{CLEAN}\n,,\n".replace(
        "\nLove", "\n\nLove"
    ).encode(),
    "other headings": CLEAN.replace(
        "name,aliases,places", " NAME ,Also known as,Town/City"
    ).encode(),
}


def read(tmp_path, data, known=()):
    (path := tmp_path / "register.csv").write_bytes(
        data if isinstance(data, bytes) else data.encode()
    )
    return read_file(path, list(known))[:2]


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == (EXPECTED, [])


def test_a_workbook_with_a_cover_sheet_a_title_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Our register"])
    sheet = book.create_sheet()
    for row in (
        ["BIDs"],
        [],
        ["ID", "Name", "Notes", "Places"],
        [7, "NA", "x", "Ash\nElm"],
        [8, None],
    ):
        sheet.append(row)
    book.save(tmp_path / "REGISTER.XLSX")
    found, problems, ignored, *_ = read_file(tmp_path / "REGISTER.XLSX", [])
    assert ignored == ["Notes"]
    assert (found, problems) == (
        [Entity("7", "NA", (), ("Ash", "Elm"))],
        ["Row 5: it has no name."],
    )


def test_a_formulas_error_in_a_workbook_matters_only_in_a_column_that_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Name", "Notes"], ["Ash BID", "#N/A", "beyond the header"]):
        book.active.append(row)
    book.save(path := tmp_path / "register.xlsx")
    assert read_file(path, []).entries == [Entity("ash-bid", "Ash BID")]
    book.active.append(["#N/A"])
    book.save(path)
    with pytest.raises(BadInput, match="row 3: a formula has given the error #N/A"):
        read_file(path, [])


def test_an_id_that_an_export_wrote_as_a_fraction_is_the_same_id(tmp_path):
    found, _ = read(tmp_path, "id,name\n12.0,New name", [Entity("12", "Old name")])
    assert found == [Entity("12", "New name")]


def test_bad_rows_are_reported_by_number_and_the_rest_are_read(tmp_path):
    rows = "id,name,website\n\n1,Good,\n2,,\n1,Twin,\n3,Odd,no site\n4,Long,,extra\n1,Good,"
    found, problems = read(tmp_path, rows)
    assert [entity.name for entity in found] == ["Good"]
    assert [problem[:6] for problem in problems] == ["Row 4:", "Row 5:", "Row 6:", "Row 7:"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a,b\n1,2", 'no header row with the column "name"'),
        ("name,organisation\na,b", "more than one column"),
        ('name,places\n"Open,Ash\nNext,Elm\n', "row 2: a quotation mark"),
        ("name,places\nGood,Ash\n#REF!,Elm", "row 3: a formula has given the error #REF!"),
    ],
)
def test_a_file_that_cannot_be_understood(tmp_path, text, why):
    with pytest.raises(BadInput, match=why):
        read(tmp_path, text)


def test_importing_again_updates_and_never_duplicates(tmp_path):
    first, _ = read(tmp_path, "name,places,forum\nCentral BID,Ash,North\nLove Elm,Elm,South")
    again, _ = read(
        tmp_path, "name,places\nLOVE ELM,Elm|Upper Elm\nCentral BID,Oak\nCentral BID,Ash", first
    )
    assert [(e.id, e.forum) for e in again] == [
        ("love-elm", "South"),
        ("central-bid-oak", ""),
        ("central-bid", "North"),
    ]
    numbered, _ = read(
        tmp_path, "id,name,places\n1,Love Elm,Elm\n2,Central BID,Oak\n3,Central BID,Ash", again
    )
    assert [entity.id for entity in numbered] == [entity.id for entity in again]


def test_the_command_counts_what_changed(either_desk):
    path = either_desk.home / "register.csv"
    path.write_text("name,places\nSaltmere BID,Saltmere\nLove Thornwick,Elsewhere\nNew BID,\n,Ash")
    done = either_desk.command("entities", "import", path)
    assert "1 new, 1 changed, 1 as before" in done.stdout
    assert (done.returncode, "Row 5" in done.stderr) == (1, True)
    assert "0 new, 0 changed" in either_desk.command("entities", "import", path).stdout
    assert either_desk.command("entities", "list").stdout.count("New BID") == 1


def test_every_visible_sheet_of_the_same_kind_is_read_and_the_others_are_named(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Old": [["Name", "Places", "Forum"], ["Gone BID"]],
        "North": [["Name", "Places"], ["Ash BID", "Ash"]],
        "South": [["Title"], ["Places", "Name"], ["Elm", "Elm BID"], ["Oak"]],
        "Staff": [["Name", "Phone"], ["Ann Marsh", "1"]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(path := tmp_path / "register.xlsx")
    found = read_file(path, [])
    assert [entity.name for entity in found.entries] == ["Ash BID", "Elm BID"]
    assert found.problems == ['Sheet "South", row 4: it has no name.']
    assert found.summary([]).splitlines()[1:] == [
        "Sheets read: North, South.",
        'The sheet "Old" was not read: it is hidden.',
        'The sheet "Staff" was not read: it has other columns.',
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "mac_roman"])
def test_accents_and_quotes_in_each_encoding(tmp_path, encoding):
    names = ["St John’s Café Quarter", "Château Street – “Côte” BID"]
    found, _ = read(tmp_path, "\r".join(["name", *names]).encode(encoding))
    assert [entity.name for entity in found] == names


def test_utf_8_with_odd_signs_is_still_utf_8(tmp_path):
    assert read(tmp_path, "name\nQuay™")[0][0].name == "Quay™"


def test_a_long_term_is_refused_and_never_cut(tmp_path):
    (path := tmp_path / "register.csv").write_text(f"name,term\nWrenford BID,{'Long' * 51}")
    assert read_file(path, []).problems == ["Row 2: its term is longer than 200 characters."]
