"""The workspaces that an operator owns or was given."""

from fastapi import APIRouter

from activities.workspaces import lifecycle
from api.dependencies import InWorkspace, Paged, SignedIn
from models.resources import Page
from models.workspace_views import NewWorkspace, WorkspaceChange, WorkspaceView

router = APIRouter(prefix="/workspaces", tags=["workspaces"])


@router.get("")
async def list_workspaces(caller: SignedIn, paging: Paged) -> Page[WorkspaceView]:
    return await lifecycle.list_workspaces(caller, paging)


@router.post("", status_code=201)
async def create_workspace(caller: SignedIn, new: NewWorkspace) -> WorkspaceView:
    return await lifecycle.create_workspace(caller, new)


@router.get("/{workspace_id}")
async def read_workspace(scope: InWorkspace) -> WorkspaceView:
    return WorkspaceView.of(scope.workspace)


@router.patch("/{workspace_id}")
async def change_workspace(scope: InWorkspace, change: WorkspaceChange) -> WorkspaceView:
    return await lifecycle.change_workspace(scope, change)
