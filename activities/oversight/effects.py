"""Admin operations on effects. Resolving an uncertain one records its outcome and never repeats it."""

from uuid import UUID

from sqlmodel import select

from activities.access.scopes import Scope
from activities.approvals.cards import move
from infra.db import oversight
from infra.db.paging import page
from models.approvals import Approval, ApprovalState
from models.effects import Effect, EffectCause, EffectKind, EffectState
from models.failures import Conflict, NotFound
from models.oversight.views import EffectView, Resolution
from models.resources import Page, Paging
from models.rows import now

_CHARGED = {EffectKind.MODEL_CALL, EffectKind.TRANSCRIPTION}


async def list_effects(
    scope: Scope, paging: Paging, state: EffectState | None = None, kind: EffectKind | None = None
) -> Page[EffectView]:
    filters = (state is None or Effect.state == state, kind is None or Effect.kind == kind)
    query = select(Effect).where(Effect.workspace_id == scope.workspace.id, *filters)
    return (await page(scope.tx, query, paging)).map(EffectView.of)


async def read_effect(scope: Scope, effect_id: UUID) -> EffectView:
    return EffectView.of(_own(scope, await scope.tx.get(Effect, effect_id)))


async def resolve_effect(scope: Scope, effect_id: UUID, resolution: Resolution) -> EffectView:
    effect = _own(scope, await scope.tx.lock(Effect, effect_id))
    if effect.state is not EffectState.UNKNOWN:
        raise Conflict(f"That effect is not uncertain: it is {effect.state}.")
    if effect.kind in _CHARGED:
        raise Conflict("A model call is resolved by entering its real cost, among the workspace's charges.")
    if effect.kind is not EffectKind.TELEGRAM_SEND:  # a lost card says nothing of its action
        await _close_approval(scope, effect, resolution.happened)
    scope.audit("effect.resolved", effect, kind=effect.kind, cause=effect.cause, **dict(resolution))
    effect.state = EffectState.SUCCEEDED if resolution.happened else EffectState.REJECTED
    effect.cause = EffectCause.RESOLVED
    effect.settled_at = effect.settled_at or now()  # when the call ended; the audit has when it was resolved
    return EffectView.of(effect)


async def _close_approval(scope: Scope, effect: Effect, happened: bool) -> None:
    approval = await scope.tx.lock(Approval, effect.subject_id)
    if approval and approval.state is ApprovalState.APPROVED:
        raise Conflict("RepoDesk is still finding out what became of it. Try again in a moment.")
    if approval is None or approval.state is not ApprovalState.UNCERTAIN:
        return
    others = [
        each.state
        for each in await oversight.effects_of(scope.tx, approval.id)
        if each.id != effect.id and each.kind is not EffectKind.TELEGRAM_SEND
    ]
    if EffectState.UNKNOWN in others:  # a card can hold several changes
        return
    made = [happened, *(state is EffectState.SUCCEEDED for state in others)]
    status = "Approved, but only part of it was done." if any(made) and not all(made) else ""
    await move(
        scope.desk, scope.tx, approval, ApprovalState.DONE if all(made) else ApprovalState.FAILED, status
    )


def _own(scope: Scope, effect: Effect | None) -> Effect:
    if effect is None or effect.workspace_id != scope.workspace.id:
        raise NotFound
    return effect
