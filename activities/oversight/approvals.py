"""Admin operations on approvals.

An operator can reject a proposal. Approving stays with the person to whom the card was shown.
"""

import json
from uuid import UUID

from activities.access.scopes import Scope
from activities.approvals.cards import move
from infra.db import deliveries, oversight
from models.approvals import Approval, ApprovalState
from models.failures import Conflict
from models.jobs import JobKind
from models.oversight.views import ApprovalDetail, ApprovalView, EffectView
from models.resources import Page, Paging
from models.rows import now


async def list_approvals(
    scope: Scope, paging: Paging, state: ApprovalState | None = None
) -> Page[ApprovalView]:
    return (await scope.page(Approval, paging, state is None or Approval.state == state)).map(ApprovalView.of)


async def read_approval(scope: Scope, approval_id: UUID) -> ApprovalDetail:
    approval = await scope.get(Approval, approval_id)
    card = await deliveries.by_key(scope.tx, f"approval:{approval.id}:card")
    return ApprovalDetail(
        card=card.state if card else None,
        card_cause=card.cause if card else None,
        **dict(ApprovalView.of(approval)),
        proposal=None if approval.address.is_private else json.loads(approval.payload),
        effects=[EffectView.of(effect) for effect in await oversight.effects_of(scope.tx, approval.id)],
    )


async def reject_approval(scope: Scope, approval_id: UUID) -> ApprovalView:
    approval = await scope.lock(Approval, approval_id)
    if approval.state is not ApprovalState.PENDING:
        raise Conflict(f"That proposal is no longer waiting: it is {approval.state}.")
    approval.decided_at = now()
    await move(scope.desk, scope.tx, approval, ApprovalState.REJECTED)
    await scope.desk.jobs.nudge(scope.tx, JobKind.APPROVAL, approval.id)
    scope.audit("approval.rejected", approval)
    return ApprovalView.of(approval)
