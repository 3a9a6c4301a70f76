"""From a page to its article, or to the reason why there is none."""

import re
from dataclasses import dataclass, replace

from nightdesk.net import urls
from nightdesk.outcomes import Held
from nightdesk.parsing import Article, Page, PageParser
from nightdesk.parsing.dates import is_plausible
from nightdesk.parsing.registry import Parsers, running
from nightdesk.text import one_line, printable

SHORTEST_TEXT = 120
LONGEST_TEXT = 200_000
# A wall has little to say. A longer text with the same words is an article about walls.
LONGEST_WALL = 700

_BOT_WALL = re.compile(
    r"just a moment|attention required|access (to this page has been )?denied|"
    r"(verify|confirm|prove|verifying) (that )?you( are|'re|’re) (a |not a )?(human|robot|bot)|"
    r"are you a (robot|human)|checking (your browser|if the site connection)|captcha|"
    r"(enable|turn on) (javascript|js)\b|javascript is (disabled|required|not available)|"
    r"unusual (traffic|activity)|pardon our interruption|request (unsuccessful|blocked)|"
    r"(unavailable|not available) in (your|most european) (region|countr|location)",
    re.IGNORECASE,
)
_PAYWALL = re.compile(
    r"(subscribe|register|sign in|log in)( now| today)? to (continue|keep|read|unlock|view)|"
    r"(for|to) subscribers only|already a subscriber|reached your (\w+ ){0,3}limit",
    re.IGNORECASE,
)
_COOKIE_WORDS = ("cookie", "privacy", "consent", "access information")
_COOKIES = re.compile(
    r"(we|site|partners?) (\w+ ){0,4}uses? cookies|use of cookies|cookie (policy|settings|notice)|"
    r"(accept|reject) all (\S+ )?cookies|store and/or access information|value your privacy|"
    r"(manage|withdraw) (your )?(privacy|consent|cookie)|"
    r"(verwenden|nutzen|utilisons|utilizamos|usamos|gebruiken) (des )?cookies",
    re.IGNORECASE,
)


class OutOfReach(Held):
    """There is an article, but the site will not show it to us."""


@dataclass(frozen=True)
class Reading:
    article: Article
    parsers: list[str]
    # By a site parser, whose author has seen what it selects.
    text_is_chosen: bool = False


def read_page(page: Page, parsers: Parsers) -> Reading:
    """Raises Held, or its subclass OutOfReach, unless the page is an article."""
    return require_article(run_parsers(page, parsers))


def run_parsers(page: Page, parsers: Parsers) -> Reading:
    claimant = parsers.claimant(PageParser, page)
    if claimant is None:
        raise Held(f"No parser reads this kind of file ({page.content_type or 'unknown'}).")
    name, parser = claimant
    with running(name):
        article = _tidy(parser.read(page), page)
    site = parsers.for_site(urls.host_of(page.url))
    if site is None:
        return Reading(article, [name])
    with running(site[0]):
        improved = site[1].read(page)
        article = _tidy(replace(article, **improved), page)
    return Reading(article, [site[0], name], text_is_chosen="text" in improved)


def require_article(reading: Reading) -> Reading:
    article = reading.article if reading.text_is_chosen else _without_furniture(reading.article)
    if not article.title:
        raise Held("No headline was found on the page.")
    return replace(reading, article=article)


def _tidy(article: Article, page: Page) -> Article:
    lines = (" ".join(line.split()) for line in article.text[:LONGEST_TEXT].splitlines())
    title = one_line(article.title, 300)
    return replace(
        article,
        title=title,
        date=article.date if article.date and is_plausible(article.date) else "",
        source=one_line(article.source, 100) or urls.site_of(page.url),
        author=one_line(article.author, 200),
        text=printable("\n".join(line for line in lines if line.strip("|- ") and line != title)),
    )


def _is_cookie_notice(line: str) -> bool:
    line = line.lower()
    # The first test is much the quicker, and rules out nearly every line.
    return any(word in line for word in _COOKIE_WORDS) and bool(_COOKIES.search(line))


def _without_furniture(article: Article) -> Article:
    """The article less any cookie notice, unless what is left is no article."""
    lines = article.text.splitlines()
    kept = [line for line in lines if not _is_cookie_notice(line)]
    text = "\n".join(kept)
    if len(text) < LONGEST_WALL:
        if _BOT_WALL.search(text) or _BOT_WALL.match(article.title):
            raise OutOfReach("The page is a bot wall.")
        if _PAYWALL.search(text) or (article.paywalled and len(text) < LONGEST_WALL / 2):
            raise OutOfReach("The article is behind a paywall.")
        if len(article.text) > 2 * len(text):
            raise Held("Only a cookie notice could be read on the page.")
    if article.listing:
        raise Held("The page is an index of articles, not an article.")
    if len(text) < SHORTEST_TEXT:
        raise Held("No article text was found on the page.")
    return replace(article, text=text)
