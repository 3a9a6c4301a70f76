"""Any web page. What it declares about itself comes first; trafilatura finds the text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from typing import Any

from nightdesk.parsing import Article, Page, PageParser
from nightdesk.parsing.dates import is_plausible, read_date

Thing = dict[str, Any]

STORY_TYPE = re.compile(r"Article|Posting|Report")
DATE_TAGS = (
    "article:published_time",
    "datepublished",
    "og:published_time",
    "citation_publication_date",
    "dc.date.issued",
    "dcterms.issued",
    "pubdate",
    "publish-date",
    "parsely-pub-date",
)


def claims(page: Page) -> bool:
    kind = page.content_type.lower()
    return "html" in kind or (not kind.startswith(("image", "video")) and b"<" in page.body[:1000])


def read(page: Page) -> Article:
    from trafilatura import bare_extraction  # slow to import, and of no use to other parsers

    story = next((t for t in page.linked_data if STORY_TYPE.search(str(t.get("@type")))), {})
    canonical = page.tree.find(".//link[@rel='canonical']")
    document = bare_extraction(page.tree, fast=True, include_comments=False)
    return Article(
        title=unescape(
            str(
                story.get("headline")
                or page.meta.get("og:title")
                or page.tree.findtext(".//title")
                or ""
            )
        ),
        date=next(stated_dates(page, story), ""),
        source=page.meta.get("og:site_name", ""),
        author=page.meta.get("author", ""),
        text=getattr(document, "text", None) or "",
        canonical=canonical.get("href", "") if canonical is not None else "",
    )


def stated_dates(page: Page, story: Thing) -> Iterator[str]:
    for stated in (story.get("datePublished"), *map(page.meta.get, DATE_TAGS)):
        with suppress(ValueError):
            if stated and is_plausible(iso := read_date(str(stated))):
                yield iso


parser = PageParser(claims=claims, read=read, fallback=True)
