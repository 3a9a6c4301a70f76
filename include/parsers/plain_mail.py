"""Any other mail, such as a colleague's: every link in it, less the signature and the controls."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from nightdesk.net.urls import IN_TEXT, host_of, unwrap
from nightdesk.parsing import Alert, AlertParser, Link, Mail
from nightdesk.parsing.markup import lines_of

SIGNATURE = re.compile(r"^-- ?$", re.MULTILINE)
# A tracked newsletter's control links have opaque addresses, so only their words give them away.
CONTROL_WORDS = re.compile(
    r"unsubscrib|opt[ -]?out|preferences|flag as|not (relevant|interested)|remove me|"
    r"no longer (wish|want)|stop (receiving|these|getting)|report (spam|abuse)|"
    r"(manage|edit|delete|cancel|update|confirm) (your |this |my )?(alert|subscription|profile)|"
    r"^(share|tweet|forward)( (this|on|to|via)\b.{0,20})?$|view (\w+ ){0,3}browser",
    re.IGNORECASE,
)


def read(mail: Mail) -> Alert:
    links = list(from_html(mail) if mail.html else from_text(mail.text))
    return Alert([link for link in links if not is_front_page(unwrap(link.url))])


def from_html(mail: Mail) -> Iterator[Link]:
    for signature in mail.soup.select("[class*=signature i], [id*=signature i]"):
        signature.extract()
    for anchor in mail.soup.select("a[href]"):
        words = " ".join(lines_of(anchor))
        # "To unsubscribe, click here": a short link means what the words around it say.
        around = [anchor.previous_sibling, anchor.next_sibling] if len(words.split()) < 4 else []
        before, after = [node.get_text() if node else "" for node in around] or ["", ""]
        is_address = bool(IN_TEXT.match(words))
        if words and not any(map(CONTROL_WORDS.search, (words, before[-80:], after[:40]))):
            yield Link(str(anchor["href"]).strip(), "" if is_address else words)
    yield from from_text("\n".join(lines_of(mail.soup, skip=lambda tag: tag.name == "a")))


def from_text(text: str) -> Iterator[Link]:
    before = ""
    for line in filter(str.strip, SIGNATURE.split(text)[0].splitlines()):
        words = IN_TEXT.sub("", line).strip("<>() ")
        if not CONTROL_WORDS.search(words or before):
            yield from (Link(trimmed(url)) for url in IN_TEXT.findall(line))
        before = words


def trimmed(url: str) -> str:
    """Without the punctuation of the sentence around it."""
    url = url.rstrip(".,;:!?'*’”]")
    return trimmed(url[:-1]) if url.endswith(")") and "(" not in url else url


def is_front_page(url: str) -> bool:
    """As in a signature. It is never an article."""
    return bool(host_of(url)) and urlsplit(url).path in ("", "/") and not urlsplit(url).query


parser = AlertParser(claims=lambda mail: True, read=read, fallback=True)
