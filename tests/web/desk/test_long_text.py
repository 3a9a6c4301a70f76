"""What an editor types is kept whole, or else refused with its limit."""

from dataclasses import replace

import pytest

from nightdesk.digest.subscribers import readers
from nightdesk.lists import LISTS
from nightdesk.store import items
from tests.web.desk.conftest import in_doubt

RIVERSIDE = "Eastbrook Riverside BID"


@pytest.mark.parametrize(
    ("path", "fields", "field", "limit"),
    [
        ("forums", {"name": "Comics"}, "description", 300),
        ("domains", {"names": "spam.example.org"}, "reason", 200),
        ("subscribers/0", {"address": "a@example.org", "forums": "*"}, "name", 200),
    ],
)
def test_in_a_list(editor, desk, path, fields, field, limit):
    def stored():
        return [row[field] for row in LISTS[path.partition("/")[0]].rows(desk.project)]

    before, longest = stored(), "x" * limit
    refusal = editor.send_form(path, **fields, **{field: longest + "y"})
    assert refusal.endswith(f"may have at most {limit} characters.")
    assert stored() == before
    editor.send_form(path, **fields, **{field: longest})
    assert longest in stored()


@pytest.mark.parametrize(
    ("action", "fields", "limit"),
    [
        ("file", {"title": "x" * 501}, 500),
        ("file", {"alias": "x" * 201, "remember": True}, 200),
        ("exclude", {"words": "x" * 201}, 200),
    ],
)
def test_for_a_clipping(editor, desk, web, action, fields, limit):
    link = in_doubt(desk, web, 1)
    refusal = editor.decide(action, link, entity=RIVERSIDE, **fields)
    assert refusal.endswith(f"may have at most {limit} characters.")
    assert desk.links() == [link]


def test_an_alerts_own_long_headline_can_be_left_as_it_is(editor, desk, web):
    link, title = desk.clip(web.url("/gone")), "x" * 600
    facts = replace(link.facts, alert=replace(link.facts.alert, title=title))
    desk.project.db.apply(items.change, link.id, facts=facts)
    assert "at most 500" in editor.decide("file", link, general=True, title="y" * 550)
    editor.decide("file", link, general=True, title=title)
    desk.run()
    assert [post.title for post in desk.posts()] == [title]


def test_an_imported_subscriber_with_too_long_a_name_is_named(editor, desk):
    told = editor.upload("subscribers", f"email,name\na@example.org,{'x' * 201}\nb@example.org,B")
    assert "Row 2: its name is longer than 200 characters" in editor.asked + told
    assert [reader.name for reader in desk.project.db.query(readers.where)] == ["B"]
