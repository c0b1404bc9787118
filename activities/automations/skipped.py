"""Ends an occurrence that was missed or blocked. Its owner is told once, not each time."""

from activities.automations import texts
from activities.desk import Desk
from infra.db import automations
from infra.db.database import Tx
from models.automations.recurrence import local
from models.automations.tables import Automation, Block, Occurrence, OccurrenceState
from models.rows import now
from models.telegram.types import Address, Button
from models.text.markdown import literal

RUN_MISSED = "missed"
_TOLD_IN_PRIVATE = (Block.DESTINATION_LOST, Block.GROUP_UNLINKED)


async def end_missed(desk: Desk, tx: Tx, automation: Automation, occurrence: Occurrence) -> None:
    is_same_outage = automation.missed and await automations.has_missed_since(
        tx, automation, occurrence.due_at
    )
    occurrence.end(OccurrenceState.MISSED, now())
    if is_same_outage:
        return
    automation.missed = True
    when = automation.plan.when
    following = when.after(occurrence.due_at) if when else None
    also = ", and the times after it" if following and following < (automation.next_at or now()) else ""
    ahead = texts.status_text(automation, None) if automation.next_at else ""
    text = (
        f"I was not running in time, so I skipped this on {local(occurrence.due_at, occurrence.zone)}{also}: "
        f"{texts.title(automation.plan)}. {ahead}"
    )
    keyboard = ((Button(label="Run now", data=f"{RUN_MISSED}:{occurrence.id.hex}"),),)
    key = f"{occurrence.key}:missed"
    await desk.outbox.post(tx, key, automation.actor, literal(text.strip()), keyboard=keyboard)


async def end_blocked(
    desk: Desk, tx: Tx, automation: Automation, occurrence: Occurrence, block: Block, *, told: bool = False
) -> None:
    occurrence.end(OccurrenceState.BLOCKED, now(), block)
    is_news, automation.blocked = automation.blocked is not block, block
    if told or not is_news or block is Block.OWNER_REMOVED:
        return
    owner = automation.actor
    if block in _TOLD_IN_PRIVATE:
        owner = owner.model_copy(update={"address": Address(chat_id=owner.user_id)})
    text = f"This automation is blocked, because {texts.WHY[block]}: {texts.title(automation.plan)}."
    await desk.outbox.post(tx, f"{occurrence.key}:blocked", owner, f"{literal(text)} See /automations.")
