"""Google Scholar alerts: each result is a heading, a line of authors and journal, and a snippet."""

import re
from itertools import takewhile

from nightdesk.net.urls import is_wrapped
from nightdesk.parsing import Alert, AlertParser, Link, Mail
from nightdesk.parsing.markup import lines_of

SENDER = "scholaralerts-noreply@google.com"


def claims(mail: Mail) -> bool:
    has_results = "scholar_url" in mail.html and bool(mail.soup.select_one("h3 a[href]"))
    return has_results or (mail.sender == SENDER and bool(mail.html))


def read(mail: Mail) -> Alert:
    links = []
    for heading in mail.soup.select("h3"):
        anchor = heading.select_one("a[href]")
        if anchor is None or not (is_wrapped(str(anchor["href"])) or mail.sender == SENDER):
            continue
        below = takewhile(lambda tag: tag.name == "div", heading.find_next_siblings(limit=2))
        byline, snippet, *_ = [" ".join(lines_of(tag)) for tag in below] + ["", ""]
        journal = re.sub(r",? ?\d{4}$", "", byline.partition(" - ")[2].partition(" - ")[0])
        links.append(Link(str(anchor["href"]), " ".join(lines_of(anchor)), journal, snippet))
    return Alert(links)


parser = AlertParser(claims=claims, read=read)
