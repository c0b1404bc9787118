"""The memories of a workspace's groups, those made workspace-wide, and each group's capture."""

from uuid import UUID

from fastapi import APIRouter

from activities.memory import admin
from api.dependencies import InWorkspace, Paged
from models.memory.views import CaptureChange, CaptureView, MemoryView, SourcedMemory
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["memory"])


@router.get("/memories")
async def list_memories(scope: InWorkspace, paging: Paged) -> Page[MemoryView]:
    return await admin.list_memories(scope, paging)


@router.get("/memories/{memory_id}")
async def read_memory(scope: InWorkspace, memory_id: UUID) -> SourcedMemory:
    return await admin.read_memory(scope, memory_id)


@router.post("/memories/{memory_id}/share")
async def share_memory(scope: InWorkspace, memory_id: UUID) -> MemoryView:
    """Approves it for every chat of the workspace."""
    return await admin.share_memory(scope, memory_id)


@router.delete("/memories/{memory_id}", status_code=204)
async def forget_memory(scope: InWorkspace, memory_id: UUID) -> None:
    await admin.forget_memory(scope, memory_id)


@router.get("/groups/{group_id}/capture")
async def read_capture(scope: InWorkspace, group_id: UUID) -> CaptureView:
    return await admin.read_capture(scope, group_id)


@router.put("/groups/{group_id}/capture")
async def change_capture(scope: InWorkspace, group_id: UUID, change: CaptureChange) -> CaptureView:
    """The group is told."""
    return await admin.change_capture(scope, group_id, change)
