"""The deployment's GitHub App, and a workspace's token, GitHub identities and parked events."""

from uuid import UUID

from fastapi import APIRouter, Request

from activities.github import events, registration
from activities.repositories import admin
from api.dependencies import InDeployment, InWorkspace, Paged, ReadVersion, SignedIn
from models.github.views import (
    AppEntry,
    AppSetupView,
    AppView,
    IdentityView,
    NewApp,
    ParkedEventView,
    TokenEntry,
    TokenView,
)
from models.resources import Page

router = APIRouter(tags=["github"])


@router.get("/github/app")
async def view_github_app(caller: SignedIn) -> AppView:
    """Every operator may read it, since each team installs it on its own repositories."""
    return await registration.view_app(caller)


@router.put("/github/app", tags=["calls outside"])
async def enter_github_app(scope: InDeployment, entry: AppEntry) -> AppView:
    return await registration.enter_app(scope, entry)


@router.delete("/github/app", status_code=204)
async def remove_github_app(scope: InDeployment, version: ReadVersion) -> None:
    """Everyone's GitHub identity is forgotten with it. The App itself stays on GitHub."""
    await registration.remove_app(scope, version)


@router.post("/github/app/setup", status_code=201)
async def begin_github_app_setup(scope: InDeployment, new: NewApp, request: Request) -> AppSetupView:
    """Begins creating the App from a manifest."""
    return await registration.begin_setup(scope, new, str(request.base_url))


@router.get("/workspaces/{workspace_id}/github/token")
async def view_github_token(scope: InWorkspace) -> TokenView:
    return await admin.view_token(scope)


@router.put("/workspaces/{workspace_id}/github/token", tags=["calls outside"])
async def enter_github_token(scope: InWorkspace, entry: TokenEntry) -> TokenView:
    """Every member shares it, for the repositories that are added with it."""
    return await admin.enter_token(scope, entry)


@router.delete("/workspaces/{workspace_id}/github/token", status_code=204)
async def remove_github_token(scope: InWorkspace, version: ReadVersion) -> None:
    await admin.remove_token(scope, version)


@router.get("/workspaces/{workspace_id}/github/identities")
async def list_github_identities(scope: InWorkspace, paging: Paged) -> Page[IdentityView]:
    return await admin.list_identities(scope, paging)


@router.get("/workspaces/{workspace_id}/github/parked-events")
async def list_parked_github_events(scope: InWorkspace, paging: Paged) -> Page[ParkedEventView]:
    return await events.list_parked(scope, paging)


@router.post("/workspaces/{workspace_id}/github/parked-events/{event_id}/retry", status_code=204)
async def retry_github_event(scope: InWorkspace, event_id: UUID) -> None:
    await events.retry_parked(scope, event_id)
