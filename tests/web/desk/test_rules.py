import pytest

from nightdesk.files import features
from nightdesk.press import rules
from tests.web.desk.conftest import UNKNOWN, clip

LEAD = "The Quayside BID will spend £5,000 in Portlow. The BID has a levy."


def fields_of(form):
    return {f["name"]: f.get("value", f.text) for f in form.select("input[name], textarea")}


def verdict(editor, **fields):
    page = editor.post("try", data={"title": "News", "text": LEAD, **fields})
    return page.text.partition("<strong>It would be ")[2].partition(".")[0]


def test_the_box_follows_the_register_and_the_domains(either_editor):
    assert verdict(either_editor) == "held"
    either_editor.send_form("entity", name="Quayside BID", places="Portlow", aliases="Quay, The")
    assert verdict(either_editor) == "published"
    assert "Quay, The" in either_editor.soup("entity?id=quayside-bid").select_one("textarea").text
    assert either_editor.get("entity-names?q=portl").json()[0]["id"] == "quayside-bid"
    either_editor.send_form("domains", names="*.example.com, ru", reason="Spam")
    assert verdict(either_editor, url="news.example.com/1") == "rejected"
    either_editor.send_form("domains/unblock", suffix="example.com")
    assert verdict(either_editor, url="news.example.com/1") == "published"


def test_a_new_entity_never_overwrites_one_and_a_used_one_stays(editor, desk, web):
    assert "has Saltmere BID already" in editor.send_form("entity", name="Saltmere BID")
    assert "Saved" in editor.send_form("entity", name="Saltmere BID", places="Otherland")
    assert "not a website" in editor.send_form("entity", name="X", website="nonsense")
    assert "Removed" in editor.send_form("entity/remove?id=saltmere-bid-otherland")
    clip(desk, web, 1)
    assert "Clippings are filed under" in editor.send_form("entity/remove?id=saltmere-bid")


def test_the_topic_survives_its_own_form_and_an_edit_settles_held_links(editor, desk, web):
    desk.reconsider()
    clip(desk, web, 1, UNKNOWN)
    bundled, form = rules.topic(desk.project), editor.soup("topic").select_one("form")
    editor.send_form("topic", **fields_of(form))
    assert rules.topic(desk.project) == bundled
    assert "needs {place}" in editor.send_form("topic", **fields_of(form) | {"ties": "in"})

    editor.send_form("topic/import", {"file": ("t.toml", b'name = "bees"\nphrases = ["hive"]')})
    desk.reconsider()
    desk.run()
    assert "not about bees" in desk.links()[0].reason
    editor.send_form("topic/reset")
    assert rules.topic(desk.project) == bundled


def test_a_feature_survives_its_own_form(editor, desk):
    sheet = "Code;Name;Days;Lead;Size\nowl;Owl;Mon-Sat;36 hours;330x101 mm\n!;Bad;;;"
    told = editor.send_form("import/features", {"file": ("ours.CSV", sheet.encode())})
    assert told.startswith("1 new, 0 changed, 0 as before.\n1 row left out:\nRow 3")
    editor.send_form("feature", **fields_of(editor.soup("feature?code=owl").form))
    with desk.project.db.read() as connection:
        owl = features.load(connection)["owl"]
    assert (owl.days, owl.lead, owl.size) == ([0, 1, 2, 3, 4, 5], 36, [12.992, 3.976, "in"])
    assert "already" in editor.send_form("feature?new=true", code="OWL", name="Another")


def test_a_bad_upload_is_called_by_its_own_name(editor):
    told = editor.send_form("import/entities", {"file": ("list.xlsx", b"not a workbook")})
    assert told.startswith("Cannot read list.xlsx")
    shifted = {"file": ("d.csv", b"Domain,Why\nx.org,Spam\ny.org,Spam, mostly")}
    assert "Row 3: It has more cells" in editor.send_form("domains/import", shifted)
    assert "Blocked 1 domain" in editor.send_form("domains/import", {"file": ("d", b"Site\nx.org")})


def test_a_renamed_forum_keeps_getting_its_posts(editor, desk, web):
    clip(desk, web, 1)
    editor.send_form("forums/import", {"file": ("f.csv", b"Forum,About\nLetters,From readers")})
    editor.send_form("forums/1", name="In the news", action="down")
    clip(desk, web, 2)
    assert [post.forum for post in desk.posts()] == ["In the news"] * 2
    names = [field["value"] for field in editor.soup("forums").select("li [name=name]")]
    assert names == ["Letters", "In the news"]
    assert "Another forum" in editor.send_form("forums/2", name="press clippings")
    assert "has posts" in editor.send_form("forums/1", name="x", action="remove")
    assert "Removed" in editor.send_form("forums/2", name="x", action="remove")


@pytest.mark.parametrize(
    "page", ["entity?id=saltmere-bid", "feature?code=owl", "topic", "subscribers/1"]
)
def test_a_stale_form_overwrites_nothing(either_editor, page):
    editor = either_editor
    editor.send_form("feature", code="owl", name="Owl")
    editor.send_form("subscribers/0", address="a@example.org")

    def opened():
        form = editor.soup(page).select_one("form:has([name=name])")
        path = form["action"].removeprefix("/nightdesk/")
        return lambda name: editor.send_form(path, **fields_of(form) | {"name": name})

    ours, theirs = opened(), opened()
    assert theirs("Theirs").startswith("Saved")
    assert "has changed since" in ours("Ours")
    assert opened()("Ours").startswith("Saved")
