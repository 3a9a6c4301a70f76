"""The parsers of alerts, pages and feeds."""

from contextlib import suppress
from datetime import datetime
from html import escape
from urllib.parse import quote

from hypothesis import example, given, settings
from hypothesis import strategies as st

from nightdesk.net import urls
from nightdesk.outcomes import BadInput, Held
from nightdesk.parsing import Mail, Page
from nightdesk.parsing.dates import read_date
from nightdesk.press.feeds import read_feed
from nightdesk.press.mails import read_mail
from tests.newsroom import ROOT, story
from tests.properties.strategies import AWKWARD, PARSERS, REGISTRY, WORD, damaged, soup

FEW = settings(max_examples=settings().max_examples // 3)
ADDRESSES = st.builds(
    "https://{}.example/{}".format,
    st.sampled_from("ab"),
    st.text("ab%20+&=?/é", max_size=12).map("n{}1".format),
)
RESULTS = st.lists(st.tuples(ADDRESSES, AWKWARD), min_size=1, max_size=4, unique_by=lambda r: r[0])


def links(parser, text="", html=""):
    found = PARSERS[parser].read(Mail("", "", text, html)).links
    return [(urls.unwrap(link.url), link.title) for link in found]


def anchor(url, title):
    return f'<a href="{escape(url)}">{escape(title)}</a>'


@FEW
@given(RESULTS)
def test_every_result_of_an_alert_is_found_in_order(results):
    def wrapped(place):
        return [(f"https://{place}?url={quote(url)}&ct=ga", title) for url, title in results]

    web, scholar = wrapped("www.google.com/url"), wrapped("scholar.google.com/scholar_url")
    cells = "".join(f"<tr><td>{anchor(*result)}<div>Echo</div></td></tr>" for result in web)
    text = "\n\n".join(f"{title}\n<{url}>" for url, title in web)
    assert links("google_alerts", html=f"<table>{cells}</table>") == results
    assert links("google_alerts", text=text) == results
    assert (
        links("google_scholar", html="".join(f"<h3>{anchor(*r)}</h3>" for r in scholar)) == results
    )
    assert links("plain_mail", html="".join(f"<p>{anchor(*r)}</p>" for r in results)) == results


@given(ADDRESSES, st.sampled_from(["{}", "<{}>", "({})", "See {}.", '"{}",', "(Or {}.)", "> {}"]))
def test_an_address_is_found_without_the_punctuation_around_it(url, sentence):
    assert links("plain_mail", text=sentence.format(url)) == [(url, "")]


MAIL_PIECES = (
    *("<h3>", "<td>", "<div>", "</a>", "<p class=signature>", "\n", "\n\n", "-- \n", "> ", "click"),
    *("<a href='https://www.google.com/url?url=http://a.example/1'>", "<a href='http://['>"),
    *("https://www.google.com/url?q=", "http://a.example/", "http://[", ")", "unsubscribe"),
    "=== News - 2 new results ===\n",
)


@given(soup(*MAIL_PIECES), st.sampled_from(["plain", "html"]))
def test_any_mail_gives_articles_or_a_doubt(body, kind):
    for sender in ("googlealerts-noreply", "scholaralerts-noreply", "colleague"):
        raw = f"From: {sender}@google.com\nContent-Type: text/{kind}\n\n{body}"
        reading = read_mail(raw.encode(), REGISTRY)
        assert reading.links or reading.doubt
        assert all(
            urls.host_of(each.url) and not urls.is_control(each.url) for each in reading.links
        )


@FEW
@given(
    AWKWARD,
    st.sampled_from(["", " | Saltmere Echo", " - Saltmere Echo"]),
    st.sampled_from(["utf-8", "cp1252"]),
)
def test_an_article_keeps_its_headline_and_text(headline, suffix, encoding):
    paragraphs = story(1).text.splitlines()
    html = (
        f'<html><meta charset="{encoding}"><meta property="og:site_name" content="Saltmere Echo">'
        f"<title>{escape(headline)}{suffix}</title><article><h1>{escape(headline)}</h1>"
        f"<p>{'</p><p>'.join(paragraphs)}</p></article></html>"
    )
    article = PARSERS["article"].read(Page("https://a.example/1", html.encode(encoding)))
    assert article.title == headline
    assert set(paragraphs) <= set(article.text.splitlines())


@FEW
@given(damaged((ROOT / "tests/parsers/article/local-paper.html").read_bytes()))
def test_a_damaged_page_is_read_or_held(body):
    with suppress(Held):
        article = PARSERS["article"].read(Page("https://a.example/2026/01/02/a", body))
        assert not article.date or datetime.fromisoformat(article.date)


@settings(max_examples=settings().max_examples // 15)  # each takes a process
@given(damaged((ROOT / "tests/parsers/pdf/council-paper.pdf").read_bytes()))
def test_a_damaged_pdf_is_read_or_held(body):
    with suppress(Held):
        article = PARSERS["pdf"].read(Page("", body))
        assert article.title
        assert article.text


FEED = b"""<?xml version="1.0" encoding="utf-8"?><feed xmlns="http://www.w3.org/2005/Atom"><entry>
<title type="html">Fish &amp;amp; &#233;</title><link href="https://a.example/1"/>
<source><title>Echo</title></source><published>2026-03-01T10:00:00+01:00</published>
<content type="html">Open</content></entry></feed>"""


@given(damaged(FEED))
@example(FEED.replace(b"utf-8", b"\xff"))
@example(FEED.replace(b"#233", b"#999999999999"))
@example(FEED.replace(b"2026-03-01T10", b"0001-01-01T00"))
def test_a_damaged_feed_gives_web_addresses_or_is_refused(data):
    with suppress(BadInput):
        assert all(urls.host_of(link.url) for link, _ in read_feed(data))


@given(
    soup(
        *"0123456789-/:.,+ TZ", "2026", "12", "March", "Mon", "pm", "th", "1e9", "nan", "h", most=12
    )
)
def test_any_text_is_a_date_that_reads_the_same_again_or_is_refused(text):
    try:
        iso = read_date(text)
    except ValueError:
        return
    assert read_date(iso) == iso


@given(st.text("ab%20+&=?/é", max_size=20))
def test_unwrapping_decodes_exactly_once(path):
    target = f"https://example.com/{path}"
    wrapped = f"https://www.google.com/url?rct=j&url={quote(target, safe=':/+')}&ct=ga"
    assert urls.unwrap(wrapped) == target
    safe = f"https://eur01.safelinks.protection.outlook.com/?url={quote(wrapped, safe='')}&data=1"
    assert urls.unwrap(safe) == target


@given(
    st.sampled_from(["http://", "https://a.example"]),
    soup(*"/\\?#&=:@[]%.", "80", "::1", "utm_a", "é", most=8),
)
@example("https://a.example", ":\\")
def test_whatever_has_a_host_keeps_it_and_its_key_without_tracking(start, rest):
    if host := urls.host_of(url := start + rest):
        plain = urls.without_tracking(url)
        assert (urls.host_of(plain), urls.key_of(plain)) == (host, urls.key_of(url))
        assert urls.is_control(plain) == urls.is_control(url)


@given(WORD, st.sampled_from(["{}", " {} ", "*.{}", ".{}", "www.{}", "https://www.{}/a?b", "{}."]))
def test_a_domain_is_the_same_however_it_is_typed(word, form):
    domain = f"{word}.example"
    assert urls.as_domain(form.format(domain.upper())) == domain.encode("idna").decode()
