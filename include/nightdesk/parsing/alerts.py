"""The interface for parsers of alert mails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from bs4 import BeautifulSoup

from nightdesk.parsing.markup import require_few_tags


@dataclass(frozen=True)
class Mail:
    """A mail, decoded. One that was forwarded as an attachment is a Mail of its own."""

    sender: str
    subject: str
    text: str
    html: str

    @cached_property
    def soup(self) -> BeautifulSoup:
        require_few_tags(self.html.count("<"))
        return BeautifulSoup(self.html, "lxml")


@dataclass(frozen=True)
class Link:
    url: str
    title: str = ""
    publisher: str = ""
    snippet: str = ""


@dataclass(frozen=True)
class Alert:
    """Redirect wrappers, control links and repeats are dealt with after the parser."""

    links: list[Link]
    # How many results the mail says it has. If the parser finds fewer, the mail is held.
    announced: int = 0


@dataclass(frozen=True, kw_only=True)
class AlertParser:
    claims: Callable[[Mail], bool]
    read: Callable[[Mail], Alert]
    # Asked only after all the others.
    fallback: bool = False
