"""Outside text in a post stays text."""

import html
import re

from requests.utils import requote_uri


def escape(text: str) -> str:
    """Safe in HTML, and in WordPress, which also acts on [shortcodes] and on bare addresses."""
    return inert(html.escape(text))


def inert(clean_html: str) -> str:
    """Sanitised HTML, in which WordPress will find no shortcode and no address to embed."""
    bracketless = clean_html.replace("[", "&#91;").replace("]", "&#93;")
    return re.sub(r"(<[^<>]*>)|://", lambda found: found[1] or "&#58;//", bracketless)


def link(url: str, words: str) -> str:
    return inert(f'<a href="{html.escape(requote_uri(url))}">{html.escape(words)}</a>')
