"""Memories and capture as operators see them."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from models.memory.tables import NoteKind, NoteOrigin
from models.resources import Input, Version, View


class MemoryView(View):
    """Its text never changes: an edit makes a new memory. So it has no version."""

    id: UUID
    kind: NoteKind
    origin: NoteOrigin
    text: str
    user_id: int
    chat_id: int
    topic_id: int
    shared_at: datetime | None = Field(description="When it was made workspace-wide.")
    created_at: datetime


class SourceView(View):
    byline: str
    text: str
    url: str | None
    created_at: datetime


class SourcedMemory(MemoryView):
    sources: list[SourceView] = Field(description="Those in a private chat are left out.")


class CaptureView(View):
    version: int = Field(description="The group's.")
    on: bool
    since: datetime | None


class CaptureChange(Input):
    version: Version
    on: bool
