"""Sends an alert: to the responsible operators through the outbox, and to the webhook through the ledger."""

from datetime import timedelta

from activities.conditions import texts
from activities.delivery.attempt import DeliveryAttempt
from activities.desk import Desk
from infra import alert_webhook
from infra.db import conditions, deliveries, workspaces
from infra.db.database import Tx
from infra.logs import log
from models.access import Actor, Role
from models.conditions import Alert, AlertEvent, AlertReceipt, Condition, ConditionKind
from models.effects import Effect, EffectKind, Intent, Released, Succeeded
from models.operators.tables import Operator
from models.rows import now
from models.telegram.parts import RichMode
from models.telegram.types import Address
from models.text.markdown import literal
from models.workspaces.tables import DEFAULT_SLUG, Workspace

_GIVE_UP_AFTER = timedelta(hours=24)


async def tell_operators(desk: Desk, condition: Condition, event: AlertEvent) -> None:
    keys = []
    async with desk.db.transaction() as tx:
        if not await conditions.mark_told(tx, condition, event):
            return
        text = literal(texts.alert(condition, event, await _workspace_of(tx, condition)))
        for user_id in await _recipients(tx, condition):
            if event is AlertEvent.BEGAN and await _has_budget_warning(tx, condition, user_id):
                continue
            keys.append(key := f"condition:{condition.id}:{event}:{user_id}")
            await desk.outbox.post(tx, key, await _reader(tx, condition, user_id), text)
    condition.told = event
    if condition.kind is ConditionKind.NO_WORKER and event is AlertEvent.BEGAN:
        for key in keys:
            await _deliver_without_a_worker(desk, key)


async def _workspace_of(tx: Tx, condition: Condition) -> Workspace | None:
    return await tx.get(Workspace, condition.workspace_id) if condition.workspace_id else None


async def _recipients(tx: Tx, condition: Condition) -> list[int]:
    """The Telegram users to alert: the responsible operators, or else the workspace's owners.

    After a set-up from environment variables, no operator has linked a Telegram account.
    """
    linked = await conditions.responsible_user_ids(tx, condition.workspace_id, condition.operator_id)
    provider_owner = await tx.get(Operator, condition.operator_id) if condition.operator_id else None
    if linked or (provider_owner and not provider_owner.manages_deployment):
        return linked
    workspace = await _workspace_of(tx, condition) or await workspaces.by_slug(tx, DEFAULT_SLUG)
    owners = await workspaces.members(tx, workspace.id, Role.OWNER) if workspace else []
    return [owner.user_id for owner in owners]


async def _has_budget_warning(tx: Tx, condition: Condition, user_id: int) -> bool:
    """Whether this user already got a budget warning from the refusal that began the condition."""
    return condition.kind is ConditionKind.BUDGET and await conditions.has_budget_warning(
        tx, condition, user_id
    )


async def _reader(tx: Tx, condition: Condition, user_id: int) -> Actor | Address:
    """The alert's recipient: a member, or just an address, since an operator need not be a member."""
    address, workspace_id = Address(chat_id=user_id), condition.workspace_id
    if workspace_id and await workspaces.member(tx, workspace_id, user_id):
        return Actor(workspace_id=workspace_id, user_id=user_id, address=address)
    return address


async def _deliver_without_a_worker(desk: Desk, key: str) -> None:
    """Sends an alert from this process. The ledger keeps a worker from sending it again later."""
    async with desk.db.transaction() as tx:
        delivery = await deliveries.by_key(tx, key)
    if delivery:
        await DeliveryAttempt(desk, delivery, RichMode.OFF).run()


async def call_webhook(desk: Desk, url: str, condition: Condition) -> bool:
    """Posts what Telegram was told and the webhook was not. False if it should be tried again later."""
    while condition.told and condition.posted not in (condition.told, AlertEvent.ENDED):
        event = AlertEvent.ENDED if condition.posted else AlertEvent.BEGAN
        if not await _post(desk, url, condition, event):
            return False
        async with desk.db.transaction() as tx:
            await conditions.mark_posted(tx, condition, event)
        condition.posted = event
    return True


async def _post(desk: Desk, url: str, condition: Condition, event: AlertEvent) -> bool:
    async with desk.db.transaction() as tx:
        workspace = await _workspace_of(tx, condition)
    alert = Alert(
        id=condition.id,
        event=event,
        kind=condition.kind,
        workspace=workspace.slug if workspace else None,
        text=texts.alert(condition, event, workspace),
        at=(event is AlertEvent.ENDED and condition.ended_at) or condition.created_at,
    )
    intent = Intent(f"condition:{condition.id}:{event}", EffectKind.ALERT, AlertReceipt, None, condition.id)
    outcome = await desk.ledger.perform(intent, lambda: alert_webhook.post(url, alert), admit=_admit)
    if isinstance(outcome, Succeeded):
        return True
    log.warning("alert_failed", cause=outcome.cause)
    return not isinstance(outcome, Released) or alert.at < now() - _GIVE_UP_AFTER


async def _admit(_: Tx, __: Effect) -> None:
    """The webhook is the deployment's own, so there is no access to check."""
