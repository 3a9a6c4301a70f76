"""The built-in forums and their posts."""

from typing import Any

from sqlalchemy import Connection, Row, select

from nightdesk.clock import now
from nightdesk.store.items import Item
from nightdesk.store.tables import forums, posts

Post = Row[Any]


def of_item(connection: Connection, item_id: int) -> Post | None:
    query = select(posts, forums.c.name.label("forum")).join(forums)
    return connection.execute(query.where(posts.c.item_id == item_id)).first()


def add(tx: Connection, item: Item, forum: str, title: str, html: str) -> Post:
    """Post an item under the date that it arrived. The forum is made if it is new."""
    key = forum.casefold()
    forum_id = tx.scalar(select(forums.c.id).where(forums.c.key == key)) or tx.scalar(
        forums.insert().values(key=key, name=forum).returning(forums.c.id)
    )
    values = {"item_id": item.id, "forum_id": forum_id, "title": title, "html": html}
    dates = {"posted_at": item.arrived_at, "archival": item.archival, "added_at": now()}
    tx.execute(posts.insert(), values | dates)
    post = of_item(tx, item.id)
    assert post is not None
    return post


def rewrite(tx: Connection, post_id: int, **columns: str) -> None:
    tx.execute(posts.update().where(posts.c.id == post_id), columns)
