"""A fallback provider from the settings, a provider's lasting fault, and what a run needs to recover."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "providers", sa.Column("api_is_chosen", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column(
        "providers", sa.Column("for_fallback", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("providers", sa.Column("fault", sa.String(), nullable=True))
    op.add_column("providers", sa.Column("fault_at", sa.DateTime(timezone=True), nullable=True))
    op.drop_index("uq_providers_from_settings", "providers")
    op.create_index(
        "uq_providers_from_settings",
        "providers",
        ["from_settings", "for_fallback"],
        unique=True,
        postgresql_where=sa.text("from_settings"),
    )
    op.add_column(
        "runs", sa.Column("second_tries", sa.JSON(none_as_null=True), nullable=False, server_default="[]")
    )
    op.add_column("runs", sa.Column("fallback_model", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("sealed_reasoning", sa.LargeBinary(), nullable=True))
