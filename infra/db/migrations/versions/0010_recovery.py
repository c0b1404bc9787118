"""The backlog of a workspace that floods."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("updates", sa.Column("backlog_of", sa.Uuid()))
    op.create_index(
        "ix_updates_backlog", "updates", ["backlog_of"], postgresql_where=sa.text("backlog_of IS NOT NULL")
    )
