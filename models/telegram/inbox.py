"""Tables of Telegram's intake: stored updates, the registered webhook and migrated groups."""

from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from models.rows import Row, big, choice, prose


class UpdateState(StrEnum):
    HANDLED = "handled"
    DEFERRED = "deferred"
    PARKED = "parked"


class Update(Row, table=True):
    __tablename__ = "updates"
    __table_args__ = (
        UniqueConstraint("bot_id", "update_id"),
        Index(None, "state", "created_at"),
        Index("ix_updates_backlog", "backlog_of", postgresql_where=text("backlog_of IS NOT NULL")),
    )

    bot_id: int = big()
    update_id: int = big()
    state: UpdateState = choice(UpdateState, default=UpdateState.HANDLED)
    body: str | None = prose(default=None)  # kept only until the update is handled
    error: str | None = None  # the kind of error that parked it, never its text
    backlog_of: UUID | None = None  # while it is deferred in a flood: its workspace's id, or zeros


class OwnWebhook(SQLModel, table=True):
    """A webhook that this installation registered, and so may delete."""

    __tablename__ = "own_webhooks"

    url: str = Field(primary_key=True)


class ChatMove(SQLModel, table=True):
    __tablename__ = "chat_moves"

    old_id: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    new_id: int = big()
