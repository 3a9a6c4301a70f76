"""Pages and feeds from a hostile site, beside a good one."""

import gzip
from itertools import repeat

import pytest

from nightdesk.clock import now
from nightdesk.outcomes import Fault
from nightdesk.press import feeds
from tests.hostile import bombs
from tests.hostile.cap import capped
from tests.net.test_web import trickle
from tests.newsroom import Newsroom, rss, story
from tests.servers.website import reply

OK = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n"


def endless(opening, piece):
    return lambda handler: handler.wfile.write(opening) and handler.wfile.writelines(repeat(piece))


def packed(body, encoding="gzip"):
    return reply(body=body, headers={"Content-Encoding": encoding})


def clip(home, urls, seconds):
    with Newsroom(home) as desk:
        desk.set(fetch__seconds=seconds, fanout__own_tasks=1)  # so that they share a batch
        desk.clip(*urls)
        return desk.links()


@pytest.fixture
def all_end(tmp_path, web):
    """Takes pairs of a site's answer and words of the reason, and puts a good page after them."""

    def check(state, cases, seconds=20):
        urls = [web.serve(f"/{n}", answer, site=f"bad{n}") for n, (answer, _) in enumerate(cases)]
        *bad, good = capped(clip, tmp_path, [*urls, web.serve_story(story(1))], seconds)
        for link, (_, why) in zip(bad, cases, strict=True):
            assert (link.state, why in link.reason) == (state, True), link.reason
        assert good.state == "published"

    return check


def test_pages_with_no_end(all_end):
    page = endless(OK + b"\r\n", b"<p>more</p>" * 9999)
    loop = reply(302, headers={"Location": "/1"})
    all_end("held", [(page, "over 20 MB"), (loop, "redirects more than 10 times")])


def test_answers_that_never_finish(all_end):
    cases = [
        (trickle(OK + b"X-Slow: "), "within 1 seconds"),
        (trickle(OK + b"\r\n"), "within 1 seconds"),
        (endless(OK, b"X-More: yes\r\n"), "100 headers"),
    ]
    all_end("failed", cases, seconds=1)


def test_compression_bombs(all_end):
    cases = [
        (packed(bombs.gzipped(2000)), "over 20 MB"),
        (packed(gzip.compress(bombs.gzipped(2000)), "gzip, gzip"), "over 20 MB"),
        (packed(gzip.compress(b"<html>" + b"<p>a" * 4_900_000, 1)), "too much markup"),
        (reply(body=bombs.pdf(900)), "too much memory"),
    ]
    all_end("held", cases)


def poll(home, urls):
    with Newsroom(home) as desk:
        desk.set(press__feeds=urls)
        with pytest.raises(Fault) as raised:
            feeds.poll(desk.project)
        desk.run()
        return str(raised.value), desk.states()


def test_entities_in_a_feed(tmp_path, web):
    link = web.url("/never")
    forms = (
        f'<rss version="2.0"><channel><item><title>News</title><link>{link}</link></item>'
        "</channel></rss>",
        f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>News</title><link href="{link}"/>'
        "</entry></feed>",
    )
    bad = [xml for f in forms for xml in bombs.with_entities(f, "News", web.url("/dtd")).values()]
    bad += [xml.encode("utf-16") for xml in bad]
    urls = [web.serve(f"/{n}", xml) for n, xml in enumerate(bad)]
    good = web.serve("/good", rss((web.serve_story(story(1)), now())))
    complaint, states = capped(poll, tmp_path, [*urls, good])
    assert (complaint.count("defines XML entities"), states) == (len(bad), ["published"])
    assert not web.asked_for("/dtd")
