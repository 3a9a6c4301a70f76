"""The links that a WordPress site carried before Nightdesk, so that none is posted again."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from bs4 import BeautifulSoup
from sqlalchemy import Connection

from nightdesk.clock import aware, now
from nightdesk.net import urls
from nightdesk.outcomes import State
from nightdesk.press import articles
from nightdesk.press.intake import link_columns
from nightdesk.project import Project
from nightdesk.publish.wordpress import WordPress
from nightdesk.store import items


def import_links(project: Project, site: WordPress) -> Counter[str]:
    """Returns how many posts were read, and how many links were new."""
    tally: Counter[str] = Counter()
    seen = set()
    # An Author can edit only their own posts, and sees the others as the public does.
    may_edit_all = site.me()["capabilities"].get("edit_others_posts")
    for post in chain(site.posts(), [] if may_edit_all else site.public_posts()):
        if post["id"] not in seen:
            seen.add(post["id"])
            addresses = list(_outward_links(post, urls.host_of(site.address)))
            with project.db.write() as tx:
                tally["links"] += sum(_record(tx, project.actor, url, post) for url in addresses)
    tally["posts"] = len(seen)
    return tally


def _outward_links(post: dict[str, Any], own_host: str) -> Iterator[str]:
    content = post["content"].get("raw") or post["content"].get("rendered", "")
    soup = BeautifulSoup(f"<div>{content}</div>", "lxml")
    linked = [str(anchor["href"]).strip() for anchor in soup.select("a[href]")]
    for url in map(urls.unwrap, linked + urls.IN_TEXT.findall(soup.get_text(" "))):
        if urls.host_of(url) not in ("", own_host):
            yield url


def _record(tx: Connection, actor: str, url: str, post: dict[str, Any]) -> bool:
    if articles.owner_of(tx, url):
        return False
    reason = f"The WordPress site already carries it: {post['link']}"
    if link := items.find(tx, "link", urls.key_of(url)):
        item_id = link.id
        items.settle(tx, actor, item_id, State.DUPLICATE, reason)
    else:
        posted = aware(datetime.fromisoformat(post["date_gmt"])) if post["date_gmt"] else now()
        columns = link_columns(url) | {"arrived_at": posted, "archival": True}
        item_id = items.add(tx, actor, State.DUPLICATE, reason, **columns)
    articles.claim_addresses(tx, item_id, [url])
    return True
