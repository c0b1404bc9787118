"""Admin operations on automations. An automation acts as a member, so only that member can approve it."""

from uuid import UUID

from sqlmodel import select

from activities.access.check import check_access
from activities.access.scopes import Scope
from activities.approvals.cards import propose
from activities.automations import control, texts
from activities.automations.blockers import BY_CAUSE, block_on, block_to_show
from activities.automations.proposals import AUTOMATE, draft
from infra.db import automations
from models.access import Actor, Denied
from models.approvals import Approval
from models.automations.tables import Automation, Block, Occurrence
from models.automations.views import (
    AutomationView,
    NewAutomation,
    NewPlan,
    OccurrenceView,
    Pausing,
    ProposalView,
    ScheduleRequest,
    SubscriptionRequest,
)
from models.failures import Invalid, Stale
from models.resources import Page, Paging
from models.rows import new_id, now
from models.telegram.types import Address


async def list_automations(scope: Scope, paging: Paging) -> Page[AutomationView]:
    page = await scope.page(Automation, paging)
    return Page(items=[await _view(scope, each) for each in page.items], next_cursor=page.next_cursor)


async def read_automation(scope: Scope, automation_id: UUID) -> AutomationView:
    return await _view(scope, await scope.get(Automation, automation_id))


async def list_occurrences(scope: Scope, automation_id: UUID, paging: Paging) -> Page[OccurrenceView]:
    automation = await scope.get(Automation, automation_id)
    return (await scope.page(Occurrence, paging, Occurrence.automation_id == automation.id)).map(
        OccurrenceView.of
    )


async def propose_automation(scope: Scope, new: NewAutomation) -> ProposalView:
    address = Address(chat_id=new.chat_id or new.user_id, topic_id=new.topic_id)
    return await _propose(
        scope, Actor(workspace_id=scope.workspace.id, user_id=new.user_id, address=address), new.plan
    )


async def propose_change(scope: Scope, automation_id: UUID, new: NewPlan) -> ProposalView:
    old = await _unchanged(scope, automation_id, new.version)
    return await _propose(scope, old.actor, new.plan, old)


async def set_paused(scope: Scope, automation_id: UUID, change: Pausing) -> AutomationView:
    automation = await _unchanged(scope, automation_id, change.version)
    await (control.pause if change.paused else control.resume)(
        scope.desk, scope.tx, scope.operator, automation
    )
    return await _view(scope, automation)


async def run_automation(scope: Scope, automation_id: UUID) -> AutomationView:
    automation = await scope.lock(Automation, automation_id)
    await control.run(scope.desk, scope.tx, scope.operator, automation)
    return await _view(scope, automation)


async def delete_automation(scope: Scope, automation_id: UUID, version: int) -> None:
    await control.delete(
        scope.desk, scope.tx, scope.operator, await _unchanged(scope, automation_id, version)
    )


async def _unchanged(scope: Scope, automation_id: UUID, version: int) -> Automation:
    automation = await scope.lock(Automation, automation_id)
    if automation.version != version:
        raise Stale
    return automation


async def _propose(
    scope: Scope, owner: Actor, request: ScheduleRequest | SubscriptionRequest, old: Automation | None = None
) -> ProposalView:
    try:
        await check_access(scope.tx, owner)
    except Denied as denial:
        raise Invalid("user_id", f"It cannot be proposed: {texts.WHY[BY_CAUSE[denial.cause]]}.") from None
    if isinstance(request, ScheduleRequest) and request.weekdays and request.repeat in ("daily", "monthly"):
        raise Invalid("weekdays", f"A {request.repeat} schedule has no weekdays. Choose weekly, or none.")
    proposal, key = await draft(scope.tx, owner, request, old=old), f"automation:{new_id()}"
    await propose(scope.desk, scope.tx, key, owner, AUTOMATE, proposal)
    approval_id = await scope.tx.first(select(Approval.id).where(Approval.key == key))
    scope.audit("automation.proposed", old, user_id=owner.user_id, task=proposal.plan.task)
    return ProposalView(plan=proposal.plan, upcoming=proposal.upcoming, approval_id=approval_id)


async def _can_run(scope: Scope, automation: Automation) -> bool:
    """Whether the automation can be run manually now. A manual run retries a lost destination."""
    if automation.plan.when is None or await automations.open_occurrences(scope.tx, automation):
        return False
    return await block_on(scope.tx, automation) in (None, Block.DESTINATION_LOST)


async def _view(scope: Scope, automation: Automation) -> AutomationView:
    when = automation.plan.when
    derived = {
        "summary": texts.summary(automation.plan),
        "blocked": await block_to_show(scope.tx, automation),
        "can_run": await _can_run(scope, automation),
        "can_resume": automation.paused and (when is None or when.after(now()) is not None),
    }
    stored = {name: getattr(automation, name) for name in AutomationView.model_fields.keys() - derived}
    return AutomationView.model_validate(stored | derived)
