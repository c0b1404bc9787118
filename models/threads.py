"""Conversations: a thread, and what was said in it."""

from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index

from models.rows import ActorRow, big, choice, parent, prose, sequence


class Thread(ActorRow, table=True):
    __tablename__ = "threads"
    __table_args__ = (Index(None, "chat_id", "topic_id", "user_id"),)


class Speaker(StrEnum):
    PERSON = "person"
    ASSISTANT = "assistant"


class Message(ActorRow, table=True):
    """`user_id` is the person who wrote it, or to whom the assistant wrote."""

    __tablename__ = "messages"
    __table_args__ = (Index(None, "chat_id", "telegram_id"),)

    seq: int = sequence()
    thread_id: UUID = parent("threads")
    speaker: Speaker = choice(Speaker)
    text: str = prose()
    context: str = prose(default="")  # what came with their words: a quotation, a forward, files
    telegram_id: int | None = big(default=None)

    @property
    def content(self) -> str:
        """What a model is shown."""
        return "\n\n".join(filter(None, [self.text, self.context]))
