"""Features, sightings, versions and media."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _refers(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=f"fk_{table}_{column}")


def upgrade() -> None:
    op.create_table(
        "features",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("code", name="pk_features"),
    )
    op.create_table(
        "sightings",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("recheck_at", sa.DateTime()),
        sa.Column("item_id", sa.Integer()),
        sa.PrimaryKeyConstraint("place", "path", name="pk_sightings"),
        _refers("sightings", "item_id", "items.id"),
    )
    op.create_table(
        "versions",
        sa.Column("item_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("item_id", name="pk_versions"),
        _refers("versions", "item_id", "items.id"),
        _refers("versions", "code", "features.code"),
    )
    op.create_index("ix_versions_code_day", "versions", ["code", "day"])
    op.create_table(
        "media",
        sa.Column("post_id", sa.Integer(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("remote_id", sa.BigInteger()),
        sa.Column("url", sa.Text()),
        sa.PrimaryKeyConstraint("post_id", "hash", name="pk_media"),
        _refers("media", "post_id", "posts.id"),
    )
