from nightdesk.clock import now
from tests.newsroom import alert, story
from tests.servers.website import reply


def naming(canonical, number):
    page = story(number).page(now())
    return page.replace("<head>", f'<head><link rel="canonical" href="{canonical}">')


def test_a_known_link_is_dropped_before_the_fan_out_with_its_reason(either_desk, web):
    url = web.serve_story(story(1))
    link = either_desk.clip(url)
    either_desk.command("ingest", f"{url}/?utm_source=alert#top")
    assert either_desk.run() == []
    assert "dropped as known" in either_desk.notes(link)[-1]


def test_links_that_redirect_to_one_page_make_one_post(either_desk, web):
    url = web.serve_story(story(1))
    short = web.serve("/s", reply(301, headers={"Location": url}), site="short")
    link = either_desk.clip(short, url)
    assert (link.state, len(either_desk.posts())) == ("duplicate", 1)
    assert "link 1" in link.reason


def test_the_canonical_address_is_the_one_posted_and_known(desk, web):
    canonical = web.url("/news/2026/the-plan")
    desk.clip(web.serve("/print", naming(canonical, 1)), web.serve("/text", naming(canonical, 1)))
    desk.clip(canonical)
    assert desk.states() == ["published", "duplicate"]
    assert f'href="{canonical}"' in desk.posts()[0].html


def test_a_canonical_address_that_every_article_names_merges_none(desk, web):
    canonicals = ["/", "/", "/news/2026-and-all-that", "/news/2026-and-all-that"]
    desk.clip(*(web.serve(f"/{n}", naming(name, n)) for n, name in enumerate(canonicals)))
    assert desk.states() == ["published"] * 4


def test_a_page_cannot_claim_another_sites_address(desk, web):
    victim = web.serve_story(story(2))
    desk.clip(web.serve("/thief", naming(victim, 1)))
    desk.clip(victim)
    assert desk.states() == ["published"] * 2


def test_links_that_end_at_one_wall_are_not_each_others_duplicates(desk, web):
    wall = web.serve("/wall", "<html><title>Hm</title><p>Please verify you are human.</p></html>")
    desk.clip(*(web.serve(f"/{n}", reply(302, headers={"Location": wall})) for n in (1, 2)))
    assert desk.states() == ["held", "held"]


def test_a_walled_article_is_posted_once_however_it_is_reached(desk, web):
    direct, short, amp = story(1), story(2), story(3)
    desk.receive(alert([direct, short, amp], web))
    url = web.serve(direct.path, reply(403), site="saltmere-echo")
    web.serve(short.path, reply(302, headers={"Location": url}))
    web.serve(amp.path, f'<html><link rel=canonical href="{url}"><p>Subscribe to read.</p></html>')
    desk.run()
    assert desk.states() == ["published", "duplicate", "duplicate"]


def test_walled_articles_that_end_at_one_gate_are_each_posted(desk, web):
    desk.receive(alert([story(1), story(2)], web))
    gate = web.serve("/account/login/step-1", reply(403))
    for number in (1, 2):
        web.serve(story(number).path, reply(302, headers={"Location": gate}))
    desk.run()
    assert desk.states() == ["published"] * 2


def test_a_later_alert_gives_a_bare_link_the_words_it_lacked(desk, web):
    raw = alert([story(1)], web)
    assert desk.clip(web.serve(story(1).path, reply(403), site="saltmere-echo")).state == "held"
    desk.receive(raw)
    desk.run()
    assert desk.states() == ["published"]
