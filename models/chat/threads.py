"""Threads, their messages, and the groups whose other messages are captured."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index
from sqlmodel import Field

from models.rows import ActorRow, TenantRow, big, choice, parent, prose, sequence
from models.telegram.types import Address
from models.text.search_terms import words_column


class Thread(ActorRow, table=True):
    """A conversation with the assistant. `user_id` is the person who began it."""

    __tablename__ = "threads"
    __table_args__ = (
        Index(None, "chat_id", "topic_id", "id"),
        Index(None, "workspace_id", "created_at"),
        Index(None, "user_id"),
    )

    workspace_id: UUID = parent("workspaces", index=False)
    with_digest: bool = False  # it opens with the end of that person's recent threads
    token_limit: int | None = None  # learned when the model refused a prompt as too long
    limited_at: datetime | None = None

    def learned_limit(self, moment: datetime) -> int | None:
        """The token limit learned from a refusal. It expires after a day, since the model may change."""
        return self.token_limit if self.limited_at and moment - self.limited_at < timedelta(days=1) else None


class Speaker(StrEnum):
    PERSON = "person"
    ASSISTANT = "assistant"


class Scoped(ActorRow):
    """Content that stays where it came from: in a person's private chats, or in one topic of a group."""

    def is_from(self, address: Address) -> bool:
        return self.chat_id == address.chat_id and (address.is_private or self.topic_id == address.topic_id)


class Message(Scoped, table=True):
    """A stored message. `user_id` is the person who wrote it, or to whom the assistant wrote."""

    __tablename__ = "messages"
    __table_args__ = (
        words_column(),
        Index(None, "chat_id", "telegram_id"),
        Index(None, "chat_id", "topic_id", "created_at"),
        Index(None, "chat_id", "user_id", "created_at"),
        Index(None, "workspace_id", "created_at"),
        Index(None, "user_id"),
        # Every search reads the whole list of pending entries, so it is kept short.
        Index(None, "words", postgresql_using="gin", postgresql_with={"gin_pending_list_limit": 256}),
    )
    __mapper_args__ = {"exclude_properties": ["words"]}  # noqa: RUF012

    workspace_id: UUID = parent("workspaces", index=False)
    seq: int = sequence()
    thread_id: UUID | None = parent("threads", default=None)  # None for captured talk and for /remember
    speaker: Speaker = choice(Speaker)
    author: str = prose(default="")  # the person's name at the time
    text: str = prose()
    context: str = prose(default="")  # what came with their words: a quotation, a forward, files
    telegram_id: int | None = big(default=None)
    sent_at: int | None = big(default=None)  # of a question: Unix time, by Telegram's clock

    @property
    def content(self) -> str:
        """What a model is shown."""
        return "\n\n".join(filter(None, [self.text, self.context]))

    @property
    def byline(self) -> str:
        return "RepoDesk" if self.speaker is Speaker.ASSISTANT else self.author or "A member"


class Capture(TenantRow, table=True):
    """Marks a group whose members' messages are stored even if they are not for the bot."""

    __tablename__ = "captures"

    group_id: UUID = Field(foreign_key="groups.id", ondelete="CASCADE", unique=True)


def link_to(chat_id: int, topic_id: int, telegram_id: int | None) -> str | None:
    """A message's t.me link. None outside supergroups, whose messages alone have one."""
    if telegram_id is None or chat_id > -(10**12):
        return None
    return "/".join(map(str, filter(None, ["https://t.me/c", -chat_id - 10**12, topic_id, telegram_id])))
