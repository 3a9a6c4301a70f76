"""The parse stage: read the stored page, and find out whether we have its article already."""

from urllib.parse import urljoin, urlsplit

from sqlalchemy import Connection

from nightdesk.net import urls
from nightdesk.outcomes import Held
from nightdesk.parsing import Article, Link, Page
from nightdesk.parsing.registry import Parsers
from nightdesk.press import articles, stories
from nightdesk.press.articles import Clipping
from nightdesk.press.reading import OutOfReach, read_page
from nightdesk.project import Project
from nightdesk.store.items import Item
from nightdesk.text import counted


def stored_page(project: Project, link: Item) -> Page:
    page = link.facts.get("page", {})
    if link.original is None:
        raise OutOfReach(page.get("obstacle", "Its page has not been fetched."))
    return Page(page["url"], project.originals.read(link.original), page["content_type"])


class Parse:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsers = Parsers(project.home)

    def __call__(self, link: Item) -> str:
        try:
            page = stored_page(self._project, link)
            reading = read_page(page, self._parsers)
        except OutOfReach as obstacle:
            return self._from_alert(link, obstacle)
        except Held as held:
            raise Held(" ".join([str(held), *self._parsers.broken])) from held
        article = reading.article
        with self._project.db.write() as tx:
            canonical = _believable_canonical(tx, page, article)
            url = urls.without_tracking(canonical or page.url)
            articles.claim_addresses(tx, link.id, [page.url, url, link.name])
            fields = article.title, article.date, article.source, article.author, article.text
            articles.save(tx, Clipping(link.id, url, *fields, from_alert=False))
        return (
            f"Read “{article.title}” ({article.source}, {article.date[:10] or 'undated'}, "
            f"{counted(len(article.text.split()), 'word')}), "
            f"by the parser {' with '.join(reading.parsers)}."
        )

    def _from_alert(self, link: Item, obstacle: OutOfReach) -> str:
        alert = Link(**link.facts["alert"])
        if not alert.title:
            raise Held(f"{obstacle} The link came with no headline to publish in its place.")
        url, source = urls.without_tracking(link.name), alert.publisher or link.label
        clipping = Clipping(link.id, url, alert.title, "", source, "", alert.snippet, True)
        with self._project.db.write() as tx:
            articles.save(tx, clipping)
        return f"{obstacle} Using the alert's headline, “{alert.title}”, and its snippet."


def _believable_canonical(connection: Connection, page: Page, article: Article) -> str | None:
    """Some sites name their front page or a section on every article, and a page can name any
    address on another site. Believing those would drop good articles as duplicates.
    """
    try:
        canonical = urljoin(page.url, article.canonical)
    except ValueError:
        return None
    if not urls.host_of(canonical):
        return None
    if owner := articles.owner_of(connection, canonical):
        theirs = articles.find(connection, owner)
        same = not theirs or theirs.from_alert or theirs.title == article.title
        return canonical if same or (theirs and stories.alike(theirs.text, article.text)) else None
    parts = urlsplit(canonical)
    names_a_story = parts.query or len(parts.path) > 20 or any(map(str.isdigit, parts.path))
    return (
        canonical if names_a_story and urls.site_of(canonical) == urls.site_of(page.url) else None
    )
