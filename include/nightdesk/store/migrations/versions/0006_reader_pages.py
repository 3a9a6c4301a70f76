"""Readers' links, sessions and boards, page views, and indexes to list and search posts."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _words(row: str) -> str:
    """A post less its tags. SQLite has no regular expressions, so it is split at each <."""
    text = "group_concat(substr(value, instr(value, '>') + 1), ' ')"
    for escaped in ("&#x27;", "&quot;", "&lt;", "&gt;", "&#91;", "&#93;", "&nbsp;", "&amp;"):
        text = f"replace({text}, '{escaped}', ' ')"
    pieces = f"""json_each('[' || replace(json_quote({row}.html), '<', '","') || ']')"""
    return f"{row}.id, {row}.title, (SELECT {text} FROM {pieces})"


_INSERT = "INSERT INTO posts_search (rowid, title, text)"
_ADD = f"{_INSERT} VALUES ({_words('new')});"
_DROP = (
    "INSERT INTO posts_search (posts_search, rowid, title, text)"
    f" VALUES ('delete', {_words('old')});"
)
SEARCH = {
    "sqlite": [
        "CREATE VIRTUAL TABLE posts_search USING fts5(title, text, content='',"
        " tokenize='porter unicode61 remove_diacritics 2')",
        f"CREATE TRIGGER posts_search_add AFTER INSERT ON posts BEGIN {_ADD} END",
        f"CREATE TRIGGER posts_search_drop AFTER DELETE ON posts BEGIN {_DROP} END",
        "CREATE TRIGGER posts_search_edit AFTER UPDATE OF title, html ON posts"
        f" BEGIN {_DROP} {_ADD} END",
        f"{_INSERT} SELECT {_words('posts')} FROM posts",
    ],
    "postgresql": [
        # Its parser passes over tags. A tsvector must stay below a megabyte.
        "ALTER TABLE posts ADD COLUMN posts_search tsvector GENERATED ALWAYS AS"
        " (to_tsvector('english', title) || to_tsvector('english', left(html, 200000))) STORED",
        "CREATE INDEX posts_search ON posts USING gin (posts_search)",
    ],
}


def upgrade() -> None:
    op.create_table(
        "link_requests",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("client", sa.Text(), nullable=False),
        sa.Column("mailbox", sa.Text()),
    )
    op.create_table(
        "mailed_links",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("subscribes", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "reader_sessions",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("reader_id", sa.Integer(), sa.ForeignKey("readers.id"), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "reader_boards",
        sa.Column("reader_id", sa.Integer(), sa.ForeignKey("readers.id"), primary_key=True),
        sa.Column("off_index", sa.JSON(), nullable=False),
        sa.Column("unsearched", sa.JSON(), nullable=False),
    )
    op.create_table(
        "page_views",
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("views", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_posts_by_date", "posts", ["posted_at", "id", "forum_id", "withdrawn"])
    op.create_index("ix_posts_by_forum", "posts", ["forum_id", "posted_at", "id", "withdrawn"])
    for statement in SEARCH[op.get_bind().dialect.name]:
        op.execute(statement)
