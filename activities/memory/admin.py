"""Admin operations on memories and capture. What was said in private is hidden from operators."""

from uuid import UUID

from sqlalchemy import ColumnElement, and_, or_
from sqlmodel import col, select

from activities.access.scopes import Scope
from activities.history import capture
from activities.memory.sharing import check_shareable
from infra.db import history, notes
from models.chat.threads import link_to
from models.failures import NotFound
from models.memory.tables import Note
from models.memory.views import CaptureChange, CaptureView, MemoryView, SourcedMemory, SourceView
from models.resources import Page, Paging
from models.rows import now
from models.workspaces.tables import Group


async def list_memories(scope: Scope, paging: Paging) -> Page[MemoryView]:
    return (await scope.page(Note, paging, _not_private())).map(MemoryView.of)


async def read_memory(scope: Scope, memory_id: UUID) -> SourcedMemory:
    note = await _lock(scope, memory_id)
    messages = [each for each in await notes.sources_of(scope.tx, note) if not each.address.is_private]
    numbers = await history.telegram_ids(scope.tx, messages)
    sources = [
        SourceView(
            byline=each.byline,
            text=each.text or each.context,
            url=link_to(each.chat_id, each.topic_id, numbers.get(each.id)),
            created_at=each.created_at,
        )
        for each in messages
    ]
    return SourcedMemory(**note.model_dump(), sources=sources)


async def share_memory(scope: Scope, memory_id: UUID) -> MemoryView:
    note = await _lock(scope, memory_id)
    check_shareable(note)
    note.shared_at = now()
    scope.audit("memory.shared", note)
    return MemoryView.of(note)


async def forget_memory(scope: Scope, memory_id: UUID) -> None:
    note = await _lock(scope, memory_id)
    scope.audit("memory.forgotten", note)
    await notes.remove(scope.tx, [note])


async def read_capture(scope: Scope, group_id: UUID) -> CaptureView:
    group = await scope.get(Group, group_id)
    kept = await history.capture_of(scope.tx, group.chat_id)
    return CaptureView(version=group.version, on=kept is not None, since=kept.created_at if kept else None)


async def change_capture(scope: Scope, group_id: UUID, change: CaptureChange) -> CaptureView:
    group = await scope.edit(Group, group_id, change.version)
    if await capture.switch(scope.tx, group, change.on):
        await capture.announce(scope.desk, scope.tx, f"capture:{group.id}:{group.version}", group, change.on)
    scope.audit("capture.changed", group, on=change.on)
    return await read_capture(scope, group_id)


def _not_private() -> ColumnElement[bool]:
    return and_(notes.committed(), or_(col(Note.chat_id) < 0, col(Note.shared_at).is_not(None)))


async def _lock(scope: Scope, memory_id: UUID) -> Note:
    query = select(Note).where(Note.id == memory_id, Note.workspace_id == scope.workspace.id, _not_private())
    if (note := await scope.tx.first(query.with_for_update(key_share=True))) is None:
        raise NotFound
    return note
