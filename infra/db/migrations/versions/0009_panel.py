"""Conditions, idempotency keys, old values in the audit, and instructions for a whole group."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _create_conditions()
    op.create_table(
        "idempotency_keys",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("response", sa.String()),
        sa.PrimaryKeyConstraint("id", name="pk_idempotency_keys"),
        sa.UniqueConstraint("digest", name="uq_idempotency_keys_digest"),
    )
    op.add_column("guidance", sa.Column("all_topics", sa.Boolean(), server_default="false", nullable=False))
    for name in ("about", "changes"):
        op.add_column("audit", sa.Column(name, sa.JSON(), server_default="{}", nullable=False))
    for table in ("coding_policies", "review_policies"):
        op.execute(
            "UPDATE audit SET about = json_build_object('repository_id', policy.repository_id) "
            f"FROM {table} AS policy WHERE policy.id = audit.subject_id"
        )


def _create_conditions() -> None:
    op.create_table(
        "conditions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("workspace_id", sa.Uuid()),
        sa.Column("operator_id", sa.Uuid()),
        sa.Column("until", sa.DateTime(timezone=True)),
        sa.Column("told", sa.String(40)),
        sa.Column("posted", sa.String(40)),
        sa.Column("dismissed_at", sa.DateTime(timezone=True)),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_conditions_workspace_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["operator_id"], ["operators.id"], name="fk_conditions_operator_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_conditions"),
    )
    op.create_index(
        "uq_conditions_open",
        "conditions",
        ["kind", "subject"],
        unique=True,
        postgresql_where=sa.text("ended_at IS NULL"),
    )
