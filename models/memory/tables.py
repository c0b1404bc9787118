"""What is derived from messages: memories and discussion records. Each is deleted with any of its sources."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints
from sqlalchemy import Index

from models.chat.threads import Scoped
from models.rows import ActorRow, Row, big, choice, document, parent, prose
from models.text.search_terms import words_column
from models.text.short_codes import code_of

NOTE_LENGTH = 500
NoteText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NOTE_LENGTH)]


class Lineage(Row, table=True):
    """One link of a chain of sources.

    A row can cascade from only one parent, so a note hangs on the chain's last link and each link on the
    one before. Deleting any of the messages then deletes the note, whoever deletes it and however.
    """

    __tablename__ = "lineage"

    message_id: UUID = parent("messages")
    previous_id: UUID | None = parent("lineage", default=None)


class NoteKind(StrEnum):
    FACT = "fact"
    DECISION = "decision"
    TODO = "todo"
    DONE = "done"  # closes the to-do that it is about
    RELATED = "related"  # points from its thread to another
    SUMMARY = "summary"


class NoteOrigin(StrEnum):
    STATED = "stated"  # by /remember or /memory edit
    RECORDED = "recorded"  # during a run
    EXTRACTED = "extracted"  # after a conversation went quiet


class Note(Scoped, table=True):
    """A memory, summary or discussion record. It is visible only where it came from, unless shared."""

    __tablename__ = "notes"
    __table_args__ = (words_column(), Index(None, "chat_id", "topic_id"))
    __mapper_args__ = {"exclude_properties": ["words"]}  # noqa: RUF012

    kind: NoteKind = choice(NoteKind)
    origin: NoteOrigin = choice(NoteOrigin)
    text: str = prose()
    lineage_id: UUID = parent("lineage")
    thread_id: UUID | None = parent("threads", default=None)
    staged_by: UUID | None = parent("runs", default=None)  # only this run sees it, until its answer succeeds
    shared_at: datetime | None = None  # an admin made it workspace-wide
    through_seq: int | None = big(default=None)  # the last run that a summary covers
    about_id: UUID | None = parent("notes", default=None)
    related_id: UUID | None = parent("threads", default=None)

    @property
    def code(self) -> str:
        return code_of(self.id)

    @property
    def line(self) -> str:
        """What a model is shown."""
        return f"- {self.kind} {self.code}, {self.created_at:%Y-%m-%d}: {self.text}"


class Batch(ActorRow, table=True):
    """One person's answered requests in one place, while their lasting facts are being extracted."""

    __tablename__ = "batches"

    run_ids: tuple[UUID, ...] = document(tuple[UUID, ...], default=())
    prompt_digest: str | None = None  # a reply is used only with the prompt that it answered
