"""The workspaces that an operator owns or was given."""

from uuid import UUID

from fastapi import APIRouter

from activities.workspaces import activation, grants, lifecycle
from api.dependencies import InWorkspace, Paged, ReadVersion, SignedIn
from models.operators.views import NewWorkspaceOperator, WorkspaceOperatorChange, WorkspaceOperatorView
from models.resources import Change, Page
from models.workspaces.views import ActivationView, NewWorkspace, WorkspaceChange, WorkspaceView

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


@router.get("/{workspace_id}/activation")
async def read_activation(scope: InWorkspace) -> ActivationView:
    """What the workspace still lacks."""
    return await activation.read_activation(scope)


@router.post("/{workspace_id}/activation")
async def activate_workspace(scope: InWorkspace, read: Change) -> ActivationView:
    """Ends its pause, or answers 409 with what it lacks."""
    return await activation.activate(scope, read.version)


@router.get("/{workspace_id}/operators")
async def list_workspace_operators(scope: InWorkspace, paging: Paged) -> Page[WorkspaceOperatorView]:
    return await grants.list_grants(scope, paging)


@router.post("/{workspace_id}/operators", status_code=201)
async def give_workspace(scope: InWorkspace, new: NewWorkspaceOperator) -> WorkspaceOperatorView:
    return await grants.give_workspace(scope, new)


@router.patch("/{workspace_id}/operators/{grant_id}")
async def change_workspace_operator(
    scope: InWorkspace, grant_id: UUID, change: WorkspaceOperatorChange
) -> WorkspaceOperatorView:
    return await grants.change_grant(scope, grant_id, change)


@router.delete("/{workspace_id}/operators/{grant_id}", status_code=204)
async def take_workspace_back(scope: InWorkspace, grant_id: UUID, version: ReadVersion) -> None:
    await grants.take_workspace_back(scope, grant_id, version)
