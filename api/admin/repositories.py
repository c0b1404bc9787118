"""A workspace's repositories, and those that each of its groups may use."""

from uuid import UUID

from fastapi import APIRouter

from activities.repositories import admin
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.github.views import (
    AvailableRepositories,
    NewAttachment,
    NewRepository,
    PermissionsView,
    RepositoryChange,
    RepositoryView,
)
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["repositories"])


@router.get("/repositories")
async def list_repositories(scope: InWorkspace, paging: Paged) -> Page[RepositoryView]:
    return await admin.list_repositories(scope, paging)


@router.post("/repositories", status_code=201, tags=["calls outside"])
async def add_repository(scope: InWorkspace, new: NewRepository) -> RepositoryView:
    return await admin.add_repository(scope, new)


@router.post("/repositories/discover", tags=["calls outside"])
async def discover_repositories(scope: InWorkspace) -> AvailableRepositories:
    """The names that you could add."""
    return await admin.discover_repositories(scope)


@router.get("/repositories/{repository_id}")
async def view_repository(scope: InWorkspace, repository_id: UUID) -> RepositoryView:
    return await admin.view_repository(scope, repository_id)


@router.post("/repositories/{repository_id}/sync", tags=["calls outside"])
async def sync_repository(scope: InWorkspace, repository_id: UUID) -> RepositoryView:
    """Reads its name and reach from GitHub again."""
    return await admin.sync_repository(scope, repository_id)


@router.patch("/repositories/{repository_id}")
async def change_repository(
    scope: InWorkspace, repository_id: UUID, change: RepositoryChange
) -> RepositoryView:
    """Turns approving and merging from a chat on or off."""
    return await admin.change_repository(scope, repository_id, change)


@router.post("/repositories/{repository_id}/check-permissions", tags=["calls outside"])
async def check_permissions(scope: InWorkspace, repository_id: UUID) -> PermissionsView:
    """What its token or installation lacks, and what each is needed for."""
    return await admin.check_permissions(scope, repository_id)


@router.delete("/repositories/{repository_id}", status_code=204)
async def remove_repository(scope: InWorkspace, repository_id: UUID, version: ReadVersion) -> None:
    """Its policies and subscriptions go with it. Nothing changes on GitHub."""
    await admin.remove_repository(scope, repository_id, version)


@router.get("/groups/{group_id}/repositories")
async def list_attached(scope: InWorkspace, group_id: UUID, paging: Paged) -> Page[RepositoryView]:
    return await admin.list_attached(scope, group_id, paging)


@router.post("/groups/{group_id}/repositories", status_code=201)
async def attach_repository(scope: InWorkspace, group_id: UUID, new: NewAttachment) -> RepositoryView:
    """Everyone in the group will see the answers about it."""
    return await admin.attach(scope, group_id, new)


@router.delete("/groups/{group_id}/repositories/{repository_id}", status_code=204)
async def detach_repository(scope: InWorkspace, group_id: UUID, repository_id: UUID) -> None:
    await admin.detach(scope, group_id, repository_id)
