"""Set-up secrets, files sent to a task, and what a task knows about its base and its dependencies."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table, name in (
        ("coding_policies", "secret_names"),
        ("task_entries", "attachments"),
        ("tasks", "base_checks"),
        ("tasks", "refused_hosts"),
    ):
        op.add_column(table, sa.Column(name, sa.JSON(), server_default="[]", nullable=False))
    for table, name in (("tasks", "is_trial"), ("coding_hosts", "policy_sets_network")):
        op.add_column(table, sa.Column(name, sa.Boolean(), server_default=sa.text("false"), nullable=False))
    op.add_column("coding_policies", sa.Column("sealed_secrets", sa.LargeBinary(), nullable=True))
    op.add_column("tasks", sa.Column("start_commit", sa.String(), nullable=True))
    for name in ("manifests", "instructed"):
        op.add_column("tasks", sa.Column(name, sa.String(), server_default="", nullable=False))
    op.add_column("tasks", sa.Column("installs", sa.Integer(), server_default="0", nullable=False))
