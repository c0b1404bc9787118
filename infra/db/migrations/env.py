"""Runs migrations on the connection, and so in the transaction, that the caller opened."""

from typing import Literal

from alembic import context
from alembic.autogenerate.api import AutogenContext
from sqlalchemy import Enum, TypeDecorator

from infra.db.schema import schema


def _plain_type(kind: str, item: object, _: AutogenContext) -> str | Literal[False]:
    """A migration names SQL types only, so that it keeps its meaning when the models change."""
    if kind == "type" and isinstance(item, Enum):
        return f"sa.String({item.length})"
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    return False


context.configure(
    connection=context.config.attributes["connection"], target_metadata=schema(), render_item=_plain_type
)
context.run_migrations()
