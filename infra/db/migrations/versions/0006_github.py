"""The merge switch of a repository, people's inbox settings, and the buttons of a subscription's post."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column(
        "repositories", sa.Column("allows_merging", sa.Boolean, nullable=False, server_default="false")
    )
    op.create_table(
        "inbox_settings",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "workspace_id",
            sa.Uuid,
            sa.ForeignKey("workspaces.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("user_id", sa.BigInteger, nullable=False),
        sa.Column("login", sa.String),
        sa.Column("notices_since", sa.DateTime(timezone=True)),
        sa.Column("quiet_from", sa.Integer, nullable=False),
        sa.Column("quiet_until", sa.Integer, nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True)),
        sa.Column("changed_ids", sa.ARRAY(sa.Uuid), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), index=True),
        sa.Column("told", sa.JSON, nullable=False),
        sa.UniqueConstraint("user_id", "workspace_id"),
    )
    for name in ("failed_commits", "keyboard"):
        op.add_column("occurrences", sa.Column(name, sa.JSON, nullable=False, server_default="[]"))
