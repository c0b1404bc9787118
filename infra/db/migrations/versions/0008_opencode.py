"""OpenCode's allowances, detached sessions, commands and edits; low-priority and file deliveries."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    _add(
        "deliveries",
        sa.Column("can_wait", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("file_name", sa.Text()),
        sa.Column("file_content", sa.LargeBinary()),
    )
    _add("pace", sa.Column("recent_edits", sa.ARRAY(sa.Double()), nullable=False, server_default="{}"))
    _add(
        "opencode_topics",
        sa.Column("chosen_at", sa.DateTime(timezone=True)),
        sa.Column("allowed", sa.JSON(), nullable=False, server_default="[]"),
    )
    _add("opencode_turns", sa.Column("command", sa.Text()), sa.Column("agent", sa.String()))
    _add(
        "opencode_inputs",
        sa.Column("telegram_id", sa.BigInteger()),
        sa.Column("quoted", sa.Text(), nullable=False, server_default=""),
    )
    op.create_index("ix_opencode_inputs_chat_id_telegram_id", "opencode_inputs", ["chat_id", "telegram_id"])
    _add(
        "opencode_cards",
        sa.Column("reason", sa.Text(), nullable=False, server_default=""),
        sa.Column("in_plan", sa.Boolean(), nullable=False, server_default="false"),
    )
    _add(
        "opencode_errands",
        sa.Column("menu", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("message_id", sa.String()),
    )
    op.create_table(
        "opencode_detached_sessions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.Column("topic_id", sa.BigInteger(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("session_id", sa.String(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("last_prompt", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_opencode_detached_sessions_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_opencode_detached_sessions")),
        sa.UniqueConstraint("host", "session_id", name=op.f("uq_opencode_detached_sessions_host_session_id")),
    )
    for column in ("workspace_id", "chat_id"):
        op.create_index(f"ix_opencode_detached_sessions_{column}", "opencode_detached_sessions", [column])


def _add(table: str, *columns: sa.Column[Any]) -> None:
    for column in columns:
        op.add_column(table, column)
