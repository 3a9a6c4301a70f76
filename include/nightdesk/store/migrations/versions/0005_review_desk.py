"""Withdrawn posts, forums that an editor can arrange, and indexes for the desk's lists."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("forums", sa.Column("description", sa.Text(), nullable=False, server_default=""))
    op.add_column("forums", sa.Column("position", sa.Integer(), nullable=False, server_default="0"))
    op.add_column(
        "posts", sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_items_arrived_at", "items", ["arrived_at"])
    op.create_index("ix_items_kind", "items", ["kind"])
    op.create_index("ix_ledger_edition_id_state", "ledger", ["edition_id", "state"])
