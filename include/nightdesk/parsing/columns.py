"""A column: a headline and paragraphs."""

from dataclasses import dataclass

import nh3
from bs4 import BeautifulSoup, Tag

from nightdesk.outcomes import Held
from nightdesk.parsing.markup import lines_of

LONGEST_HEADLINE = 120
INLINE = {"em", "strong", "i", "b", "sub", "sup", "s", "u", "br"}
_BLOCKS = {"p", "h1", "h2", "h3", "h4", "blockquote", "ul", "ol", "li", "table", "tr", "td", "th"}


def _is_struck(tag: Tag) -> bool:
    """Plain text cannot show a stroke, so it goes without those words."""
    return tag.name == "s"


@dataclass(frozen=True)
class Column:
    headline: str  # empty if it opens with its text
    html: str

    @classmethod
    def from_html(cls, html: str) -> "Column":
        """Keeps only plain structure and emphasis. A short first paragraph is the headline."""
        clean = nh3.clean(
            html,
            tags=INLINE | _BLOCKS | {"a"},
            attributes={"*": set(), "a": {"href"}},
            url_schemes={"http", "https", "mailto"},
            link_rel=None,
        )
        soup = BeautifulSoup(clean, "html.parser")
        for empty in [tag for tag in soup.select("p, h1, h2, h3, h4") if not tag.text.strip()]:
            empty.extract()
        if not soup.text.strip():
            raise Held("The column is empty: it has no text.")
        first, *rest = soup.find_all(recursive=False) or [soup]
        words = " ".join(lines_of(first, skip=_is_struck))
        is_title = first.name == "p" and rest and not words.endswith((".", ",", ":"))
        headline = ""
        if len(words) <= LONGEST_HEADLINE and (is_title or first.name in ("h1", "h2")):
            headline = words
            first.extract()
        for heading in soup.select("h1"):
            heading.name = "h2"
        return cls(headline, str(soup).strip())

    @property
    def text(self) -> str:
        paragraphs = lines_of(BeautifulSoup(self.html, "html.parser"), skip=_is_struck)
        return "\n".join(filter(None, [self.headline, *paragraphs]))
