"""A job's kind of work, its sent nudges and its failures."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("work_kind", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("nudges_sent", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("failures", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("parked_at", sa.DateTime(timezone=True), nullable=True))
