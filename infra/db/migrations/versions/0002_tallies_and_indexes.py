"""Tallies of charges by day, and indexes for what retention and erasure seek."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "tallies",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("month", sa.Date(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("purpose", sa.String(40), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("unpriced_calls", sa.Integer(), nullable=False),
        sa.Column("amount", sa.Numeric(precision=38, scale=9), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cached_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_tallies_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tallies"),
        sa.UniqueConstraint(
            "workspace_id",
            "month",
            "day",
            "model",
            "purpose",
            "state",
            name="uq_tallies_workspace_id_month_day_model_purpose_state",
        ),
    )
    op.add_column(
        "charges", sa.Column("tallied", sa.Boolean(), server_default=sa.text("false"), nullable=False)
    )
    op.drop_index(
        "ix_charges_month", table_name="charges", postgresql_include=["state", "amount", "schedule_id"]
    )
    op.create_index("ix_charges_by_state", "charges", ["workspace_id", "state", "id"])
    op.create_index("ix_charges_created_at", "charges", ["created_at"])
    op.create_index(
        "ix_charges_scheduled",
        "charges",
        ["schedule_id", "month"],
        postgresql_where=sa.text("schedule_id IS NOT NULL"),
    )
    op.create_index(
        "ix_charges_untallied",
        "charges",
        ["workspace_id", "id"],
        postgresql_where=sa.text("NOT tallied"),
    )
    op.drop_index("ix_deliveries_workspace_id", table_name="deliveries")
    op.create_index("ix_deliveries_chat_id", "deliveries", ["chat_id"])
    op.create_index("ix_deliveries_user_id", "deliveries", ["user_id"])
    op.create_index(
        "ix_deliveries_workspace_id_created_at",
        "deliveries",
        ["workspace_id", "created_at"],
    )
    op.drop_index("ix_effects_workspace_id", table_name="effects")
    op.create_index("ix_effects_by_kind", "effects", ["workspace_id", "kind", "id"])
    op.create_index("ix_effects_created_at", "effects", ["created_at"])
    op.create_index(
        "ix_effects_sealed",
        "effects",
        ["created_at"],
        postgresql_where=sa.text("sealed_result IS NOT NULL"),
    )
    op.drop_index("ix_messages_workspace_id", table_name="messages")
    op.create_index("ix_messages_user_id", "messages", ["user_id"])
    op.create_index("ix_messages_workspace_id_created_at", "messages", ["workspace_id", "created_at"])
    op.drop_index("ix_runs_workspace_id", table_name="runs")
    op.create_index("ix_runs_by_person", "runs", ["user_id", "workspace_id", "id"])
    op.create_index("ix_runs_workspace_id_created_at", "runs", ["workspace_id", "created_at"])
    op.drop_index("ix_threads_workspace_id", table_name="threads")
    op.create_index("ix_threads_user_id", "threads", ["user_id"])
    op.create_index("ix_threads_workspace_id_created_at", "threads", ["workspace_id", "created_at"])
