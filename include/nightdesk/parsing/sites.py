"""The interface for parsers that improve the reading of one site."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import soupsieve
from bs4 import BeautifulSoup, Tag

from nightdesk.net.urls import as_domain, is_under
from nightdesk.parsing.dates import read_date
from nightdesk.parsing.markup import lines_of
from nightdesk.parsing.pages import Page

Field = str | Callable[[BeautifulSoup], str | datetime.date | None] | None
FIELDS = ("title", "date", "source", "author", "text")


@dataclass(frozen=True, kw_only=True)
class SiteParser:
    """Each field is a CSS selector, or a function of the soup.

    The generic parser supplies any that is left out or finds nothing.
    """

    domains: Sequence[str]
    title: Field = None
    date: Field = None
    source: Field = None
    author: Field = None
    text: Field = None

    def __post_init__(self) -> None:
        if isinstance(self.domains, str) or not all(map(as_domain, self.domains)):
            raise ValueError('domains must be a list such as ["example.com"]')
        for name in FIELDS:
            if isinstance(selector := getattr(self, name), str):
                soupsieve.compile(selector)  # a typing error shows when the module loads

    def closeness(self, host: str) -> int:
        """The length of its longest domain that covers the host, or 0."""
        domains = map(as_domain, self.domains)
        return max((len(domain) for domain in domains if is_under(host, domain)), default=0)

    def read(self, page: Page) -> dict[str, Any]:
        found = {}
        for name in FIELDS:
            if rule := getattr(self, name):
                value = rule(page.soup) if callable(rule) else _select(page.soup, name, rule)
                if text := str(value or "").strip():
                    found[name] = read_date(text) if name == "date" else text
        return found


def _select(soup: BeautifulSoup, name: str, selector: str) -> str:
    values = [value for tag in soup.select(selector) if (value := _value(tag, name))]
    if name == "text":
        return "\n".join(values)
    return ", ".join(dict.fromkeys(values)) if name == "author" else next(iter(values), "")


def _value(tag: Tag, name: str) -> str:
    stated = tag.get("content") or (tag.get("datetime") if name == "date" else None)
    return str(stated or "\n".join(lines_of(tag)))
