"""The publish stage: one post for each story, in a forum and in WordPress."""

from sqlalchemy import Connection, select

from nightdesk.outcomes import Duplicate
from nightdesk.press import articles, layout, register, stories
from nightdesk.press.articles import Clipping
from nightdesk.project import Project
from nightdesk.publish.delivery import Courier
from nightdesk.store import posts, tables
from nightdesk.store.items import Item
from nightdesk.store.posts import Post


class Publish:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._settings = project.settings
        self._courier = Courier.if_configured(project)

    def __call__(self, link: Item) -> str:
        with self._project.db.read() as connection:
            clipping = articles.load(connection, link.id)
        marks = stories.marks_of(clipping)
        # One transaction, so that of two copies in the same run the second finds the first.
        with self._project.db.write() as tx:
            if clipping.from_alert:
                articles.claim_addresses(tx, link.id, [link.name, *link.facts["addresses"]])
            post = (
                posts.of_item(tx, link.id)
                or _post_copied(tx, link)
                or _join_story(tx, link, clipping, marks)
                or self._post(tx, link, clipping, marks)
            )
        sent = self._send(post, amend=post.item_id != link.id)
        if post.item_id != link.id:
            raise Duplicate(
                f"It is the same story as link {post.item_id}, whose post lists every outlet."
            )
        return f"Posted in the forum “{post.forum}”{sent}."

    def _post(self, tx: Connection, link: Item, clipping: Clipping, marks: list[int]) -> Post:
        stories.index(tx, link.id, marks)
        named = (entity.forum for entity in register.filed_under(tx, link.id) if entity.forum)
        forum = next(named, self._settings.press.forum)
        return posts.add(tx, link, forum, clipping.title, layout.body(clipping))

    def _send(self, post: Post, *, amend: bool) -> str:
        if self._courier is None:
            return ""
        with self._project.db.read() as connection:
            first = articles.load(connection, post.item_id)
            entities = register.filed_under(connection, post.item_id)
        terms = [e.term or e.name for e in entities] or [self._settings.wordpress.general_term]
        address = self._courier.deliver(post, terms, excerpt=layout.excerpt(first))

        def list_outlets(html: str) -> str:
            with self._project.db.read() as connection:
                return _with_outlets(connection, post, html)

        if amend:
            self._courier.amend(post.id, list_outlets)
        return f", and in WordPress{self._courier.as_what} under {' and '.join(terms)}: {address}"


def _post_copied(tx: Connection, link: Item) -> Post | None:
    """The post that an earlier try made this link a copy of."""
    query = select(tables.posts.c.item_id).join(
        tables.copies, tables.copies.c.post_id == tables.posts.c.id
    )
    first = tx.scalar(query.where(tables.copies.c.item_id == link.id))
    return posts.of_item(tx, first) if first else None


def _join_story(tx: Connection, link: Item, clipping: Clipping, marks: list[int]) -> Post | None:
    for first in stories.earlier_copies(tx, link, clipping.text, marks):
        ours, theirs = (set(register.filed_under(tx, item_id)) for item_id in (link.id, first))
        # Sister papers also run one text with the town's name changed. That is a story each.
        if (post := posts.of_item(tx, first)) and (ours & theirs or ours == theirs):
            tx.execute(tables.copies.insert(), {"item_id": link.id, "post_id": post.id})
            posts.rewrite(tx, post.id, html=_with_outlets(tx, post, post.html))
            return posts.of_item(tx, first)
    return None


def _with_outlets(connection: Connection, post: Post, html: str) -> str:
    query = select(tables.copies.c.item_id).where(tables.copies.c.post_id == post.id)
    ids = connection.scalars(query.order_by(tables.copies.c.item_id)).all()
    copies = [articles.load(connection, item_id) for item_id in ids]
    return layout.with_outlets(html, articles.load(connection, post.item_id), copies)
