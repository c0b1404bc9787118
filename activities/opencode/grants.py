"""Who may use OpenCode beyond TELEGRAM_ALLOWED_USERS. It reaches the machines, so the deployment decides."""

from uuid import UUID

from activities.access.scopes import Scope, access_deployment
from infra.db import opencode, workspaces
from models.opencode_rows import Binding, OpenCodeGrant
from models.opencode_views import GrantView, NewGrant, SessionView
from models.problems import Invalid
from models.resources import Page, Paging


async def list_grants(scope: Scope, paging: Paging) -> Page[GrantView]:
    return (await scope.page(OpenCodeGrant, paging)).map(GrantView.of)


async def add_grant(scope: Scope, new: NewGrant) -> GrantView:
    access_deployment(scope)
    if await workspaces.standing(scope.tx, scope.workspace.id, new.user_id) is None:
        raise Invalid("user_id", "That person is not a member of this workspace.")
    await scope.tx.insert_new(OpenCodeGrant(workspace_id=scope.workspace.id, user_id=new.user_id))
    grant = await opencode.grant(scope.tx, scope.workspace.id, new.user_id)
    scope.audit("opencode.granted", grant, user_id=new.user_id)
    return GrantView.of(grant)


async def remove_grant(scope: Scope, grant_id: UUID) -> None:
    grant = await scope.lock(OpenCodeGrant, grant_id)
    scope.audit("opencode.revoked", grant, user_id=grant.user_id)
    await scope.tx.delete(grant)


async def list_sessions(scope: Scope, paging: Paging) -> Page[SessionView]:
    return (await scope.page(Binding, paging)).map(SessionView.of)
