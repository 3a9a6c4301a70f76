"""The profile, My Board, and what a board's members are offered."""

import pytest
from sqlalchemy import select

from nightdesk.clock import start_of
from nightdesk.store import tables
from nightdesk.web.reader import account, sign_in
from tests.digest.conftest import day, text_of
from tests.web.reader.conftest import Browser

A, MEMBER = "a@example.org", "reader2@example.org"


def test_the_profile_is_saved_and_a_name_stays_text(desk):
    browser, name = Browser(desk).enter(A), '"><script>alert(1)</script>'
    browser.form("/profile", "/profile")(name=name, format="text", days="weekly")
    too_long = browser.form("/profile", "/profile")(name="x" * 201)
    assert (too_long.status_code, "at most 200 characters" in too_long.text) == (400, True)
    assert browser.post("/profile", data={"format": "pdf", "days": "daily"}).status_code == 400
    assert browser.post("/profile", data={"format": "html", "days": "hourly"}).status_code == 400
    (reader,), page = desk.readers(), browser.soup("/profile")
    assert (reader.name, reader.html, reader.frequency) == (name, False, "weekly")
    assert page.select_one("[name=days][checked]")["value"] == "weekly"
    assert (page.select_one("[name=name]")["value"], page.script) == (name, None)


def test_suspending_stops_the_digest_until_it_is_resumed(desk):
    browser = Browser(desk).enter(A)
    browser.choose(digest="bb:1")
    for on, action in enumerate(["suspend", "resume", "unsubscribe"]):
        browser.form("/profile", f"/profile/{action}")()
        desk.post("News", on=on)
        assert bool(desk.send(on)) == (action == "resume")


def test_no_form_acts_for_another_site_or_for_nobody(desk):
    browser, nobody = Browser(desk).enter(A), Browser(desk)
    before, form = desk.readers(), {"format": "text", "days": "weekdays", "address": A}
    routes = [*account.router.routes, *sign_in.router.routes]
    paths = {route.path for route in routes if "POST" in route.methods} - {"/unsubscribe/{token}"}
    for path in paths:
        answer = browser.post(path, data=form, headers={"Sec-Fetch-Site": "same-site"})
        assert answer.status_code == 403, path
    for route in account.router.routes:
        assert nobody.request(*route.methods, route.path, data=form).url.path == "/sign-in"
    assert (desk.readers(), browser.signed_in_as()) == (before, A)


def test_signing_out_ends_the_session_itself(desk):
    browser, copy = Browser(desk).enter(A), Browser(desk)
    copy.cookies = browser.cookies
    assert copy.signed_in_as() == A
    browser.form("/profile", "/sign-out")()
    assert (len(browser.cookies), copy.signed_in_as()) == (0, None)


def test_erasing_leaves_no_address_session_or_link_but_one_may_return(either_desk):
    desk = either_desk
    browser, phone = Browser(desk).enter(MEMBER), Browser(desk).enter(MEMBER, "/sign-in")
    browser.choose(digest="bb:2")
    link = browser.link(MEMBER)
    browser.form("/profile/erase")()
    assert (phone.signed_in_as(), phone.post(link).status_code) == (None, 410)
    with desk.project.db.read() as connection:
        rows = [connection.execute(select(each)).all() for each in tables.metadata.sorted_tables]
    assert "reader2" not in repr(rows)
    assert "erased" in desk.subscribe(f"email\n{MEMBER}")[0]

    with desk.project.db.write() as tx:
        tx.execute(tables.link_requests.delete())
    Browser(desk).enter(MEMBER).choose(digest="bb:2")
    desk.board.sql("UPDATE bb_users SET user_email = 'moved@example.org' WHERE user_id = 2")
    desk.post("News", forum=2)
    assert (set(desk.send()), phone.signed_in_as()) == ({"moved"}, None)


def test_my_board_sets_the_index_the_search_and_the_digest_apart(either_desk):
    for name in ("One", "Two", "Three"):
        either_desk.publish(f"{name} story", forum=name)
    browser = Browser(either_desk).enter(A)
    browser.choose(index="desk:1", search="desk:2", digest="desk:3")
    either_desk.publish("New story", forum="New")
    assert browser.titles("/") == ["New story", "One story"]
    assert browser.titles("/search?q=story") == ["New story", "Two story"]
    assert either_desk.readers()[0].forums == ["desk:3"]
    assert len(browser.titles("/search?q=story&everywhere=on")) == 4
    assert len(Browser(either_desk).titles("/")) == 4


def test_a_member_is_recognised_and_gets_their_forums(either_desk):
    desk = either_desk
    desk.board.add_forum(3, "Staff", groups=())
    desk.board.add_forum(4, "A category")
    desk.board.sql("UPDATE bb_forums SET forum_type = 0 WHERE forum_id = 4")
    desk.board.sql("UPDATE bb_users SET user_email = 'Reader2@Example.org' WHERE user_id = 2")
    browser = Browser(desk).enter(MEMBER)
    assert browser.offered() == ["bb:1", "bb:2"]
    browser.choose(shown="bb:2 bb:3", digest=["bb:2", "bb:3"])
    assert desk.readers()[0].forums == ["bb:2"]
    desk.post("For members", forum=2)
    text = text_of(desk.send()["reader2"])
    assert "For members" in text
    assert "http://127.0.0.1:8081/profile" in text


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE bb_users SET user_type = 1",
        "INSERT INTO bb_banlist (ban_userid) VALUES (2)",
        "UPDATE bb_users SET user_email = 'other@example.org' WHERE user_id = 2",
    ],
)
def test_anyone_else_is_a_guest(desk, change):
    earlier = Browser(desk).enter(MEMBER)
    desk.board.sql(change)
    assert earlier.offered() == ["bb:1"]
    browser = Browser(desk).enter(MEMBER)
    assert (browser.offered(), desk.readers()[-1].member_id) == (["bb:1"], None)
    assert "Members" not in browser.get("/my-board").text


def test_a_member_who_moved_is_found_at_the_new_address_only(desk):
    desk.subscribe("user id,forums\n2,2")
    old = Browser(desk).enter(MEMBER, "/sign-in")
    desk.board.sql("UPDATE bb_users SET user_email = ? WHERE user_id = 2", [A])
    assert Browser(desk).enter(A, "/sign-in").offered() == ["bb:1", "bb:2"]
    assert (len(desk.readers()), old.signed_in_as()) == (1, None)


def test_a_board_that_is_down_loses_no_choice_or_membership(desk):
    desk.publish("Story")
    desk.subscribe("user id,forums\n2,2|1")
    board = desk.home / "board.db"
    board.rename(away := desk.home / "away.db")
    browser = Browser(desk).enter(MEMBER)
    assert "cannot be reached" in browser.get("/my-board").text
    shown_before = {"shown": "desk:1 bb:1 bb:2", "digest": "desk:1"}
    assert "as they were" in browser.choose(**shown_before).text
    away.rename(board)
    browser.choose(shown="desk:1", digest="desk:1")
    (reader,) = desk.readers()
    assert (reader.member_id, reader.forums) == (2, ["bb:2", "bb:1", "desk:1"])


def test_a_reader_chooses_all_forums_or_a_category_but_no_excluded_forum(desk):
    desk.publish("Story")
    desk.board.add_forum(5, "Staff", groups=())
    desk.add_category(3, "Town", 1), desk.add_category(4, "Back room", 5)
    desk.set(digest__excluded_forums=["bb:2", "desk:1"])
    browser = Browser(desk).enter(MEMBER)
    groups = [box["value"] for box in browser.soup("/my-board").select("[name=group]")]
    assert (groups, browser.offered()) == (["*", "desk:*", "bb:*", "bb:3"], ["bb:1"])
    assert "done=saved" in str(browser.choose(group=["bb:3", "bb:4"], digest="desk:1").url)
    assert desk.readers()[0].forums == ["bb:3"]
    browser.choose(group="*")
    assert desk.readers()[0].forums == ["*"]
    assert browser.soup("/my-board").select_one("[name=group][checked]")["value"] == "*"


def test_all_forums_brings_a_private_one_only_to_those_who_are_admitted(desk):
    for forum in ("News", "Rivals"):
        desk.publish(f"{forum} story", forum=forum)
    desk.update(tables.posts, added_at=start_of(day(0), desk.project.settings.site.timezone, 12))
    desk.update(tables.forums, tables.forums.c.name == "Rivals", private=True)
    with desk.project.db.write() as tx:
        tx.execute(tables.admissions.insert(), {"forum_id": 2, "address": A})
    (note,) = desk.import_list(f"email,forums\n{A},Rivals\nb@example.org,Rivals").notes
    assert note.endswith("no mail for 1: row 3.")
    desk.subscribe(f"email,forums\n{A},all\nb@example.org,all")
    got = {who: "Rivals" in text_of(mail) for who, mail in desk.send().items()}
    assert got == {"a": True, "b": False}


def test_no_form_acts_on_a_reader_who_signed_in_after_its_page_was_loaded(desk):
    browser = Browser(desk).enter(A)
    forms = [browser.form(page) for page in ("/profile/erase", "/my-board")]
    forms += [
        browser.form("/profile", f"/profile{end}") for end in ("", "/suspend", "/unsubscribe")
    ]
    browser.enter(MEMBER)
    before = desk.readers()
    for send in forms:
        answer = send(name="Changed", digest="bb:1")
        assert (answer.status_code, f"signed in as {MEMBER}" in answer.text) == (409, True)
    for route in (each for each in account.router.routes if "POST" in each.methods):
        assert browser.post(route.path, data={"format": "text", "days": "daily"}).status_code == 409
    assert desk.readers() == before


@pytest.mark.parametrize(
    ("page", "ours", "theirs"),
    [
        ("/profile", {"name": "Ann"}, {"days": "weekly"}),
        ("/my-board", {"digest": "bb:1"}, {"group": "*"}),
    ],
)
def test_a_stale_form_overwrites_nothing_but_a_second_press_is_no_error(
    either_desk, page, ours, theirs
):
    browser = Browser(either_desk).enter(A)
    first_tab, second_tab = browser.form(page, page), browser.form(page, page)
    assert ["Saved." in second_tab(**theirs).text for _ in range(2)] == [True, True]
    saved = either_desk.readers()
    assert "have changed since" in first_tab(**ours).text
    assert either_desk.readers() == saved


def test_a_second_press_of_erase_says_that_it_is_done_but_a_lapsed_sign_in_does_not(desk):
    browser = Browser(desk).enter(A)
    erase = browser.form("/profile/erase")
    browser.form("/profile", "/sign-out")()
    assert (erase().url.path, desk.readers()[0].address) == ("/sign-in", A)
    browser.enter(A, "/sign-in")
    assert ["has been erased" in erase().text for _ in range(2)] == [True, True]


def test_signing_out_leaves_a_reader_who_has_signed_in_since(desk):
    browser = Browser(desk).enter(A)
    sign_out = browser.form("/profile", "/sign-out")
    browser.enter("other@example.org")
    assert (sign_out().status_code, browser.signed_in_as()) == (409, "other@example.org")
