"""Admin operations on conditions: listing and dismissing them."""

from uuid import UUID

from activities.access.audit import audit
from activities.access.scopes import Caller
from activities.conditions import derived, texts
from infra.db import conditions
from models.conditions import Condition, ConditionView
from models.failures import Forbidden, NotFound
from models.operators.tables import Operator
from models.rows import now
from models.workspaces.tables import Workspace


async def current_conditions(caller: Caller) -> list[ConditionView]:
    await derived.refresh(caller.tx)
    found = await conditions.current(caller.tx, caller.operator)
    return [_view(caller.operator, condition, workspace) for condition, workspace in found]


async def dismiss(caller: Caller, condition_id: UUID) -> ConditionView:
    for condition, workspace in await conditions.current(caller.tx, caller.operator):
        if condition.id == condition_id:
            if not _is_responsible(caller.operator, condition):
                raise Forbidden("Only the operator who can put this right can dismiss it.")
            condition.dismissed_at = now()
            audit(caller.tx, caller.operator, "condition.dismissed", condition, condition.workspace_id)
            return _view(caller.operator, condition, workspace)
    raise NotFound("That condition has ended, or is not yours to see.")


def _is_responsible(operator: Operator, condition: Condition) -> bool:
    """Whether the operator is responsible for a condition that is visible to them."""
    if condition.operator_id:
        return condition.operator_id == operator.id
    return bool(condition.workspace_id) or operator.manages_deployment


def _view(operator: Operator, condition: Condition, workspace: Workspace | None) -> ConditionView:
    return ConditionView(
        id=condition.id,
        kind=condition.kind,
        subject=condition.subject,
        text=texts.what_is_wrong(condition),
        fix=texts.what_to_do(condition),
        stops_requests=condition.kind.stops_requests,
        is_yours=_is_responsible(operator, condition),
        workspace=workspace.slug if workspace else None,
        created_at=condition.created_at,
        dismissed_at=condition.dismissed_at,
    )
