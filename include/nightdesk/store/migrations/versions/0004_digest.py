"""Readers, editions, the ledger and bounces."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "awaited_posts",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("post_id", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("source", "post_id", name="pk_awaited_posts"),
    )
    op.create_table(
        "editions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("cutoff", sa.DateTime(), nullable=False),
        sa.Column("chained", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_editions"),
        sa.UniqueConstraint("name", name="uq_editions_name"),
    )
    op.create_table(
        "erased",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name="pk_erased"),
    )
    op.create_table(
        "readers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("board", sa.Text(), nullable=True),
        sa.Column("member_id", sa.BigInteger(), nullable=True),
        sa.Column("forums", sa.JSON(), nullable=False),
        sa.Column("html", sa.Boolean(), nullable=False),
        sa.Column("weekdays_only", sa.Boolean(), nullable=False),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("bounced", sa.Boolean(), nullable=False),
        sa.Column("unsubscribed", sa.Boolean(), nullable=False),
        sa.Column("joined_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_readers"),
        sa.UniqueConstraint("address", name="uq_readers_address"),
        sa.UniqueConstraint("board", "member_id", name="uq_readers_board_member_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bounces",
        sa.Column("reader_id", sa.Integer(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("forgiven", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["reader_id"], ["readers.id"], name="fk_bounces_reader_id"),
        sa.PrimaryKeyConstraint("reader_id", "evidence", name="pk_bounces"),
    )
    op.create_table(
        "daily_stats",
        sa.Column("edition_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("first_post_id", sa.BigInteger(), nullable=False),
        sa.Column("last_post_id", sa.BigInteger(), nullable=False),
        sa.Column("page_views", sa.BigInteger(), nullable=True),
        sa.Column("total_views", sa.BigInteger(), nullable=True),
        sa.Column("new_members", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["edition_id"], ["editions.id"], name="fk_daily_stats_edition_id"),
        sa.PrimaryKeyConstraint("edition_id", "source", name="pk_daily_stats"),
    )
    op.create_table(
        "deferrals",
        sa.Column("reader_id", sa.Integer(), nullable=False),
        sa.Column("edition_id", sa.Integer(), nullable=False),
        sa.Column("carried_by", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["carried_by"], ["editions.id"], name="fk_deferrals_carried_by"),
        sa.ForeignKeyConstraint(["edition_id"], ["editions.id"], name="fk_deferrals_edition_id"),
        sa.ForeignKeyConstraint(["reader_id"], ["readers.id"], name="fk_deferrals_reader_id"),
        sa.PrimaryKeyConstraint("reader_id", "edition_id", name="pk_deferrals"),
    )
    op.create_index("ix_deferrals_carried_by", "deferrals", ["carried_by"])
    op.create_table(
        "edition_posts",
        sa.Column("edition_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("post_id", sa.BigInteger(), nullable=False),
        sa.Column("chained", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(
            ["edition_id"], ["editions.id"], name="fk_edition_posts_edition_id"
        ),
        sa.PrimaryKeyConstraint("edition_id", "source", "post_id", name="pk_edition_posts"),
        sa.UniqueConstraint(
            "source", "post_id", "chained", name="uq_edition_posts_source_post_id_chained"
        ),
    )
    op.create_table(
        "ledger",
        sa.Column("edition_id", sa.Integer(), nullable=False),
        sa.Column("reader_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["edition_id"], ["editions.id"], name="fk_ledger_edition_id"),
        sa.ForeignKeyConstraint(["reader_id"], ["readers.id"], name="fk_ledger_reader_id"),
        sa.PrimaryKeyConstraint("edition_id", "reader_id", name="pk_ledger"),
    )
    op.add_column("posts", sa.Column("added_at", sa.DateTime(), nullable=True))
    op.create_index("ix_posts_added_at", "posts", ["added_at"])
    op.execute("UPDATE posts SET added_at = posted_at")
