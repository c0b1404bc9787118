"""A workspace's runs, approvals and effects. An action on one gets 409 if its state has moved on."""

from uuid import UUID

from fastapi import APIRouter

from activities.oversight import approvals, effects, runs
from api.dependencies import InWorkspace, Paged
from models.approvals import ApprovalState
from models.chat.runs import RunState
from models.effects import EffectKind, EffectState
from models.oversight.views import ApprovalDetail, ApprovalView, EffectView, Resolution, RunDetail, RunView
from models.resources import Page, UserId

router = APIRouter(prefix="/workspaces/{workspace_id}")


@router.get("/runs", tags=["runs"])
async def list_runs(
    scope: InWorkspace, paging: Paged, state: RunState | None = None, user_id: UserId | None = None
) -> Page[RunView]:
    return await runs.list_runs(scope, paging, state, user_id)


@router.get("/runs/{run_id}", tags=["runs"])
async def read_run(scope: InWorkspace, run_id: UUID) -> RunDetail:
    return await runs.read_run(scope, run_id)


@router.post("/runs/{run_id}/cancel", tags=["runs"])
async def cancel_run(scope: InWorkspace, run_id: UUID) -> RunView:
    return await runs.cancel_run(scope, run_id)


@router.get("/approvals", tags=["approvals"])
async def list_approvals(
    scope: InWorkspace, paging: Paged, state: ApprovalState | None = None
) -> Page[ApprovalView]:
    return await approvals.list_approvals(scope, paging, state)


@router.get("/approvals/{approval_id}", tags=["approvals"])
async def read_approval(scope: InWorkspace, approval_id: UUID) -> ApprovalDetail:
    return await approvals.read_approval(scope, approval_id)


@router.post("/approvals/{approval_id}/reject", tags=["approvals"])
async def reject_approval(scope: InWorkspace, approval_id: UUID) -> ApprovalView:
    return await approvals.reject_approval(scope, approval_id)


@router.get("/effects", tags=["effects"])
async def list_effects(
    scope: InWorkspace, paging: Paged, state: EffectState | None = None, kind: EffectKind | None = None
) -> Page[EffectView]:
    """`state=unknown` lists the uncertain ones."""
    return await effects.list_effects(scope, paging, state, kind)


@router.get("/effects/{effect_id}", tags=["effects"])
async def read_effect(scope: InWorkspace, effect_id: UUID) -> EffectView:
    return await effects.read_effect(scope, effect_id)


@router.post("/effects/{effect_id}/resolve", tags=["effects"])
async def resolve_effect(scope: InWorkspace, effect_id: UUID, resolution: Resolution) -> EffectView:
    """Records what became of an uncertain effect. It is not made again either way."""
    return await effects.resolve_effect(scope, effect_id, resolution)
