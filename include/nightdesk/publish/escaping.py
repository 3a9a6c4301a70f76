"""Outside text in a post stays text."""

import html

from requests.utils import requote_uri


def escape(text: str) -> str:
    """Safe in HTML, and in WordPress, which also acts on [shortcodes] and on bare addresses."""
    return html.escape(text).replace("[", "&#91;").replace("]", "&#93;").replace("://", "&#58;//")


def link(url: str, words: str) -> str:
    address = html.escape(requote_uri(url)).replace("[", "&#91;").replace("]", "&#93;")
    return f'<a href="{address}">{escape(words)}</a>'
