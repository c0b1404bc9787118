"""The backlog of a workspace that floods, and how long a schedule waited behind others."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("updates", sa.Column("backlog_of", sa.Uuid()))
    op.add_column(
        "occurrences", sa.Column("queued_seconds", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_index(
        "ix_updates_backlog", "updates", ["backlog_of"], postgresql_where=sa.text("backlog_of IS NOT NULL")
    )
