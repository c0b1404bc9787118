"""Admin operations on OpenCode's grants, sessions and turns. Only the deployment can grant its hosts."""

from uuid import UUID

from sqlmodel import col

from activities.access.scopes import Scope, access_deployment
from activities.opencode import messages
from infra.db import opencode, oversight, workspaces
from models.failures import Conflict, Invalid
from models.jobs import JobKind, workflow_id
from models.opencode.tables import Binding, OpenCodeGrant, Turn
from models.opencode.views import (
    NewOpenCodeGrant,
    OpenCodeGrantView,
    OpenCodeSessionView,
    TurnDetail,
    TurnView,
)
from models.oversight.views import EffectView
from models.resources import Page, Paging


async def list_grants(scope: Scope, paging: Paging) -> Page[OpenCodeGrantView]:
    return (await scope.page(OpenCodeGrant, paging)).map(OpenCodeGrantView.of)


async def add_grant(scope: Scope, new: NewOpenCodeGrant) -> OpenCodeGrantView:
    access_deployment(scope)
    if await workspaces.membership_status(scope.tx, scope.workspace.id, new.user_id) is None:
        raise Invalid("user_id", "That person is not a member of this workspace.")
    await scope.tx.insert_new(OpenCodeGrant(workspace_id=scope.workspace.id, user_id=new.user_id))
    grant = await opencode.grant(scope.tx, scope.workspace.id, new.user_id)
    scope.audit("opencode.granted", grant, user_id=new.user_id)
    return OpenCodeGrantView.of(grant)


async def remove_grant(scope: Scope, grant_id: UUID) -> None:
    grant = await scope.lock(OpenCodeGrant, grant_id)
    scope.audit("opencode.revoked", grant, user_id=grant.user_id)
    await scope.tx.delete(grant)


async def list_sessions(scope: Scope, paging: Paging) -> Page[OpenCodeSessionView]:
    return (await scope.page(Binding, paging)).map(OpenCodeSessionView.of)


async def list_turns(scope: Scope, paging: Paging, binding_id: UUID | None) -> Page[TurnView]:
    where = [] if binding_id is None else [col(Turn.binding_id) == binding_id]
    return (await scope.page(Turn, paging, *where)).map(TurnView.of)


async def read_turn(scope: Scope, turn_id: UUID) -> TurnDetail:
    turn = await scope.get(Turn, turn_id)
    return TurnDetail(
        **dict(TurnView.of(turn)),
        workflow_id=workflow_id(JobKind.OPENCODE_TURN, turn.id),
        effects=[EffectView.of(effect) for effect in await oversight.effects_of(scope.tx, turn.id)],
    )


async def cancel_turn(scope: Scope, turn_id: UUID) -> TurnView:
    found = await opencode.lock_turn(scope.tx, (await scope.get(Turn, turn_id)).id)
    if found is None or found[1].ended_at:
        raise Conflict("That turn has already ended.")
    await messages.cancel_turn(scope.desk, scope.tx, *found)
    scope.audit("opencode.turn_cancelled", found[1])
    return TurnView.of(found[1])
