from datetime import date

import pytest

from nightdesk.demo import works
from nightdesk.files import features, slots
from nightdesk.files.features import Feature
from nightdesk.outcomes import Held
from tests.files import samples

KNOWN = [
    Feature("ga", "Daily", days=[0, 1, 2, 3, 4, 5]),
    Feature("gas", "Sunday", "ga{yy}{mm}{dd}*", days=[6]),
    Feature("fcx", "Crossword"),
    Feature("ask", "Column", "columns/{yyyy}/* {dd}.{mm}*"),
]


@pytest.mark.parametrize(
    ("path", "code", "day", "part"),
    [
        ("ga261225.gif", "ga", 25, "main"),
        ("in/GA_2026-12-25_B&W.TIF", "ga", 25, "mono"),
        ("Colour/ga20261225 (2).pdf", "ga", 25, "colour"),
        ("ga261227c.eps", "gas", 27, "colour"),
        ("fcx261225-data.xml", "fcx", 25, "main"),
        ("fcx261225_grey_answers.pdf", "fcx", 25, "mono-solution"),
        ("columns/2026/Advice 03.12.docx", "ask", 3, "main"),
        ("fcx261225-filled v2 FINAL.png", "fcx", 25, "solution"),
        ("fcx261225BWAnswerKey_300dpi.png", "fcx", 25, "mono-solution"),
        ("Answer Key/fcx261225.png", "fcx", 25, "solution"),
        ("ga261225_GreyScale.tif", "ga", 25, "mono"),
        ("ga261225 The key to a happy marriage.txt", "ga", 25, "main"),
        ("ga261225 Grey is a colour.txt", "ga", 25, "main"),
        ("columns/2026/No answer 03.12-bw.pdf", "ask", 3, "mono"),
    ],
)
def test_feature_day_and_part_come_from_the_path(path, code, day, part):
    slot = slots.identify(path, KNOWN)
    assert (slot.feature.code, slot.day, slot.part) == (code, date(2026, 12, day), part)


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("saga261225.gif", "fits no feature"),
        ("ga2612251.gif", "fits no feature"),
        ("ga261232.gif", "does not exist"),
        ("fcx20991225.xml", "more than a year"),
        ("mono/ga261225-cmyk.tif", "both colour and mono"),
    ],
)
def test_a_name_that_will_not_do(path, why):
    with pytest.raises(Held, match=why):
        slots.identify(path, KNOWN)


def test_a_day_off_and_a_name_that_fits_two():
    with pytest.raises(Held, match="Sunday 27 December 2026, when Daily does not run"):
        slots.identify("ga261227.gif", KNOWN[:1])
    with pytest.raises(Held, match="alike"):
        slots.identify("ga261225.gif", [KNOWN[0], Feature("twin", "Twin", "ga{date}")])


def test_a_long_cell_is_kept_whole_or_refused_and_never_cut(tmp_path):
    addresses = [f"editor{number}@example-studios.com" for number in range(1, 8)]
    (path := tmp_path / "f.csv").write_text(
        f'code,name,creator email\nga,Cats,"{", ".join(addresses)}"\nb,{"Long" * 51},'
    )
    found = features.read_file(path, {})
    assert [feature.creator_email for feature in found.entries] == [addresses]
    assert found.problems == ["Row 3: its name is longer than 200 characters."]


def test_the_register_as_people_write_it(tmp_path):
    (path := tmp_path / "f.csv").write_text(
        "Our features\n\nCode;Name;Days of the week;Lead time;Expected size;Widths;Formats\n"
        "GA;One;Mon – Sat;2 weeks;330,2 x 101,6 mm;600|1200 px;JPG, WebP\n"
        'b;Two;Saturdays and Sundays;1;13" × 4";;\n'
        "c;;Fri to Mon;36h;15x15 squares;;\n"
        "../d;;;;;;\ne;;T;;;;\nf;;;soon;;;\ng;;;;13x4;;\nh;;;;;1,200;\ni;;;;;;bmp\nb;Again;;;;;\n",
        "cp1252",
    )
    (first, second, third), problems, *_ = features.read_file(path, {})
    assert (first.code, first.days, first.lead) == ("ga", [0, 1, 2, 3, 4, 5], 336)
    assert (first.widths, first.formats) == ([600, 1200], ["jpeg", "webp"])
    assert (first.size, second.size) == ([330.2, 101.6, "mm"], [13, 4, "in"])
    assert (second.days, second.lead, third.days, third.lead) == ([5, 6], 24, [0, 4, 5, 6], 36)
    assert [problem.partition(":")[0] for problem in problems] == [f"Row {n}" for n in range(7, 14)]


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("13x4 in,300", "260 pixels wide, and Night Owl needs 3,900 (300 dpi)"),
        ("13x9 in,20", "at that width this is 4 high"),
        ("900x280 px,", "needs 900"),
    ],
)
def test_a_file_that_breaks_a_rule_is_held_until_the_rule_changes(desk, rule, why):
    desk.add_features(f"code,size,dpi\nowl,{rule}")
    desk.reconsider()
    assert why in desk.send(desk.name(), samples.comic()).reason
    assert desk.public() == []
    (desk.home / "f.csv").write_text("code,size,dpi,widths,formats\nowl,13x4 in,20,130,gif")
    assert "1 changed" in desk.command("features", "import", desk.home / "f.csv").stdout
    desk.reconsider()
    desk.run()
    (made,) = desk.manifest()["parts"]["main"]["renditions"]
    assert (made["width"], made["format"]) == (130, "gif")


@pytest.mark.parametrize(
    ("size", "ending", "data", "why"),
    [
        ("13x4 in", ".sdk", works.SUDOKU.encode(), "but this is a sudoku"),
        ("900x280 px", ".txt", works.CROSSWORD.encode(), "but this is a crossword"),
        ("15x15 squares", ".png", samples.comic(), "but this is artwork"),
        ("15x15 squares", ".sdk", works.SUDOKU.encode(), "this grid is 9 by 9"),
        ("9x9 squares", ".sdk", works.SUDOKU.encode(), "Posted"),
        ("5x5 squares", ".txt", works.CROSSWORD.encode(), "Posted"),
        ("15x15 squares", "-solution.png", samples.comic(), "Posted"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_the_kind_of_work_must_fit_the_unit_of_its_size(desk, size, ending, data, why):
    desk.add_features(f"code,size\nowl,{size}")
    assert why in desk.send(desk.name(ending), data).reason


def test_a_row_of_totals_is_no_feature(tmp_path):
    (path := tmp_path / "features.csv").write_text("code,name,lead\nowl,Night Owl,7\nTotal,,7")
    found = features.read_file(path, {})
    assert [feature.code for feature in found.entries] == ["owl"]
    assert "Row 3: it looks like a row of totals" in found.problems[0]
