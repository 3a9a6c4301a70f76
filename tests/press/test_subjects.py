"""Subjects and mentions, people, short forms and doubtful names."""

import unicodedata

import pytest

from nightdesk.press import register
from nightdesk.press.matching import Matcher, load_topic
from nightdesk.press.register import Entity

ENTITIES = [
    Entity("trust", "The Example Housing Trust"),
    Entity("acme", "Quillon Ltd"),
    Entity("fund", "Example Housing Trust Foundation"),
    Entity("network", "Facebook"),
    Entity("agency", "Wireline"),
    Entity("river", "Orinoco", excludes=("river", "Orinoco delta")),
    Entity("shop", "Next"),
    Entity("oil", "Cockle", requires=("oil", "petrol station")),
    Entity("paper", "Al-Fanous", ("al-Fanous",)),
    Entity("zoe", "Dr Zoë Marsh-Ødegård", kind="person"),
    Entity("tom", "Tom Fenwicks", kind="person"),
    Entity("ada", "Ada Fenwicks", kind="person"),
    Entity("jan", "Jan van der Kolk", kind="person"),
    Entity("initials", "P. J. Thistlewood", kind="person"),
    Entity("port", "Þórshöfn Fisheries"),
    Entity("yuri", "Arkadiy Voskresenko", kind="person"),
]
MATCHER = Matcher(ENTITIES, load_topic(""))
OPENING = "The weather was mild for the time of year, and the harbour was busy from early on.\n"


def judged(text, title="", **options):
    """Its subjects, a slash and its mentions, or else its outcome."""
    verdict = MATCHER.match("https://paper.example/a", title, text, **options)
    if verdict.outcome in ("review", "rejected"):
        return verdict.outcome
    assert (verdict.outcome == "matched") == bool(verdict.entities)
    return f"{' '.join(verdict.entities)}/{' '.join(sorted(verdict.mentions))}"


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("Jobs go at Quillon", OPENING + "It was on Facebook.", "acme/network"),
        ("", "Staff at Quillon will strike in Ohio over $2 an hour.", "acme/"),
        ("", OPENING + "One boat was lent by Quillon.", "/acme"),
        ("", OPENING + "It was lent by Quillon. " * 4, "acme/"),
        ("", OPENING * 100 + "It was lent by Quillon. " * 7, "/acme"),
        ("", OPENING * 100 + "It was lent by Quillon. " * 8, "acme/"),
        ("", "The pier will close, according to Wireline.", "/agency"),
        ("", "A grant from the Example Housing Trust Foundation is due.", "fund/trust"),
        ("", "It was in al-Fanous, a weekly.", "paper/"),
        ("EHT to build", OPENING + "The Example Housing Trust (EHT) said so.", "trust/"),
        (
            "Housing Trust to build",
            OPENING + "The Example Housing Trust (“Housing Trust”)",
            "trust/",
        ),
        ("EHT to build", OPENING, "rejected"),
        ("UK to build", OPENING + "So said Quillon (UK).", "/acme"),
        ("Marsh-Odegard resigns", OPENING + "Zoe Marsh Odegard has gone.", "zoe/"),
        ("", unicodedata.normalize("NFD", "Prof. Zoë Marsh-Ødegård's post is free."), "zoe/"),
        ("Marsh-Ødegård resigns", OPENING, "rejected"),
        ("", "A prize for Z. Marsh-Ødegård.", "zoe/"),
        ("", "A prize for Tom Q. Fenwicks and Ada Mary Fenwicks.", "ada tom/"),
        ("Kolk wins", OPENING + "So did Jan van der Kolk.", "jan/"),
        ("", "A prize for Thorshofn Fisheries.", "port/"),
        ("", "A prize for PJ Thistlewood.", "initials/"),
        ("Voskresenko wins", OPENING + "So did Arkadia Voskresenko.", "rejected"),
        ("Voskressenko wins", OPENING + "So did Arkadii Voskressenko.", "yuri/"),
        ("Sid Fenwicks wins", OPENING + "Sid Fenwicks thanked Tom Fenwicks.", "/tom"),
        ("", OPENING + "Ada Fenwicks met Tom Fenwicks. " + "Mr. Fenwicks spoke. " * 3, "tom/ada"),
        ("", "Parcels from Orinoco are late.", "river/"),
        ("", "Fish in the Orinoco are dying, as the rivers warm.", "rejected"),
        ("", "Cockle has shut two petrol stations.", "oil/"),
        ("", "A walk on Cockle beach.", "rejected"),
        ("", "Next week the pier shuts, and the next week it opens.", "rejected"),
        ("", "Next year the pier shuts.", "review"),
        ("Next shuts a shop", "Next will leave the high street.", "shop/"),
    ],
)
def test_verdicts(title, text, expected):
    assert judged(text, title) == expected


@pytest.mark.parametrize(
    "line",
    [
        "Follow us on Facebook, Instagram and X.",
        "The talks go on. You can follow us on Facebook.",
        "Follow the Harbour Echo on Facebook",
        "Share on Facebook",
        "Facebook Twitter Email Copy link",
        "By Tom Fenwicks, Wireline",
        "Photo: Wireline",
        "The pier at dawn (Image: Tom Fenwicks/Wireline)",
        "The pier at dawn. Photograph: Wireline",
        "© 2026 Wireline",
        "(Reporting by Tom Fenwicks; editing by Ada Fenwicks)",
        "SALTMERE, May 4 (Wireline) - The pier is shut.",
        "READ MORE: Jobs go at Quillon",
    ],
)
def test_share_bars_bylines_and_credits_are_no_mention(line):
    assert judged(f"{line}\n{OPENING}{line}") == "rejected"


@pytest.mark.parametrize(
    "line",
    ["By Monday Facebook had agreed.", "Shares in Facebook fell.", "Photos on Facebook show it."],
)
def test_sentences_that_only_begin_like_those_count(line):
    assert judged(OPENING + line) == "/network"


def test_a_snippet_shows_a_subject_only_in_its_headline():
    assert judged("... lent by Quillon ...", "Regatta", fragment=True) == "review"
    assert judged("... lent by Quillon ...", "Boats from Quillon", fragment=True) == "acme/"


def test_the_reason_names_mentions_and_the_rule_that_was_applied():
    why = MATCHER.match("", "Jobs go at Quillon", f"{OPENING}The Orinoco river is on Facebook.").why
    assert "“Orinoco” is not taken for Orinoco, since the article has “river”." in why
    assert "It also names Facebook." in why


BIDS = [
    Entity("wren", "Wrenford Together", ("Pemberly BID",), ("Wrenford",)),
    Entity("salt", "Saltmere BID", (), ("Saltmere",)),
    Entity("docks", "Waterfront BID", (), ("Eastbrook",)),
]


@pytest.mark.parametrize(
    ("host", "text", "expected"),
    [
        ("paper.example.co.uk", "Pemberly BID has a new chair.", "wren"),
        ("paper.example.co.uk", "Saltmere BID will copy Pemberly BID, Pemberly BID says.", "salt"),
        ("thewrenfordecho.example.co.uk", "The Business Improvement District won.", "wren"),
        (
            "paper.example.com",
            "A Business Improvement District program starts in Saltmere.",
            "rejected",
        ),
        ("wrenfordshoes.example.co.uk", "The Business Improvement District won.", "review"),
        ("wrenfordecho.example.co.uk", "A Business Improvement District for Farhaven.", "review"),
        (
            "wrenfordecho.example.co.uk",
            "Saltmere will have a Business Improvement District.",
            "salt",
        ),
        (
            "paper.example.com",
            "Saltmere BID's levy of $9 irks a councillor in the town centre. It was $8.",
            "rejected",
        ),
        (
            "paper.example.co.uk",
            f"{OPENING}The dog was found by Wrenford Together staff near Wrenford Together's hut.",
            "mentioned",
        ),
    ],
)
def test_with_a_topic(host, text, expected):
    verdict = Matcher(BIDS, load_topic("uk-bids")).match(f"https://{host}/a", "", text)
    assert (" ".join(verdict.entities) or verdict.outcome) == expected


def test_a_name_that_lacks_its_town_is_said_to_and_is_suggested():
    verdict = Matcher(BIDS, load_topic("uk-bids")).match(
        "", "", "The Waterfront BID, a Scottish BID, won."
    )
    assert (verdict.suggestions, "not mention Eastbrook" in verdict.why) == (["docks"], True)


def test_the_register_reads_the_new_columns_and_names_a_bad_choice(tmp_path):
    (tmp_path / "r.csv").write_text(
        "Name,Kind,Group,Requires,Excludes,Post mentions\n"
        "Ada Fenwicks,Person,Us,,,YES\nCockle,company,Rivals,oil|petrol station,beach,\n"
        "Quillon,firm?,,,,\nNext,,,,,maybe\n"
    )
    (ada, cockle), problems, *_ = register.read_file(tmp_path / "r.csv", [])
    assert ada == Entity(
        "ada-fenwicks", "Ada Fenwicks", kind="person", group="Us", post_mentions=True
    )
    assert cockle == Entity(
        "cockle", "Cockle", group="Rivals", requires=("oil", "petrol station"), excludes=("beach",)
    )
    assert problems == [
        'Row 4: its kind is "firm?". Write person or organisation.',
        'Row 5: its post_mentions is "maybe". Write yes or no.',
    ]
