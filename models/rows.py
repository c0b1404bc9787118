"""What every table shares: ids that sort by age, a tenant, and columns that hold any text."""

import secrets
import time
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlmodel import Field, SQLModel

from models.access import Actor
from models.telegram.types import Address

# Stable names let a migration alter a constraint on any installation.
SQLModel.metadata.naming_convention = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> UUID:
    """A version 7 UUID, so that new rows land at the end of their indexes."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62))


class Prose(sa.TypeDecorator[str]):
    """Text from outside. PostgreSQL cannot hold NUL or half a surrogate pair, so they are replaced."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Document(sa.TypeDecorator[Any]):
    """A typed value as JSON. Unlike JSONB, that type accepts an escaped NUL."""

    impl = sa.JSON
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__(none_as_null=True)
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


def column(kind: Any, **options: Any) -> Any:
    return Field(sa_type=kind, **options)


def big(**options: Any) -> Any:
    """A 64-bit integer column, as Telegram's and GitHub's ids need."""
    return column(sa.BigInteger, **options)


def prose(**options: Any) -> Any:
    return column(Prose, **options)


def document(shape: Any, **options: Any) -> Any:
    return column(Document(shape), **options)


def choice(states: type[StrEnum], **options: Any) -> Any:
    """An enum stored as its value, so that a new member needs no migration."""
    kind = sa.Enum(states, native_enum=False, length=40, values_callable=lambda e: [m.value for m in e])
    return column(kind, **options)


def sequence() -> Any:
    """Arrival order, counted by PostgreSQL because the clocks of several machines disagree."""
    return Field(default=None, sa_column=sa.Column(sa.BigInteger, sa.Identity(), nullable=False))


def parent(table: str, *, index: bool = True, **options: Any) -> Any:
    """A foreign key that deletes this row together with its parent."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", index=index, **options)


class Row(SQLModel):
    id: UUID = Field(default_factory=new_id, primary_key=True)
    created_at: datetime = Field(default_factory=now)


class TenantRow(Row):
    workspace_id: UUID = parent("workspaces")


class ActorRow(TenantRow):
    """Something that one person did in one chat."""

    user_id: int = big()
    chat_id: int = big()
    topic_id: int = big(default=0)

    @property
    def address(self) -> Address:
        return Address(chat_id=self.chat_id, topic_id=self.topic_id)

    @property
    def actor(self) -> Actor:
        return Actor(workspace_id=self.workspace_id, user_id=self.user_id, address=self.address)


def columns_of(actor: Actor) -> dict[str, Any]:
    """The keyword arguments that tie a new `ActorRow` to this actor."""
    return {"workspace_id": actor.workspace_id, "user_id": actor.user_id, **actor.address.model_dump()}
