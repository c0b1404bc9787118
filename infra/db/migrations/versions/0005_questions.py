"""Records when a question was sent, so that the forwards sent with it can join it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("messages", sa.Column("sent_at", sa.BigInteger(), nullable=True))
