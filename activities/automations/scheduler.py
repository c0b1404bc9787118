"""The scheduler: creates an occurrence for each automation that is due.

A due time becomes an occurrence in the transaction that moves the schedule on, so it does so once.
"""

from datetime import datetime, timedelta

from activities.desk import Desk
from activities.update_context import ChatEventContext
from infra.db import automations
from infra.db.database import Tx
from infra.throttle import Throttle
from models.automations.recurrence import LATE
from models.automations.tables import Automation, Occurrence, occurrence_id
from models.jobs import JobKind
from models.rows import columns_of, now
from models.telegram.types import BotMembership, TopicChanged, TopicEvent

_REMEMBERED = timedelta(days=90)
_LISTED_WHEN_FINISHED = timedelta(days=7)


async def fire_due(desk: Desk) -> None:
    """Starts every automation that is due.

    It is throttled, because many schedules share a time such as 09:00, and would delay questions.
    """
    throttle, began = Throttle(), now()
    while await _fire_next(desk, began):
        await throttle.pause()


async def _fire_next(desk: Desk, firing_since: datetime) -> bool:
    async with desk.db.transaction() as tx:
        if (automation := await automations.lock_due(tx)) is None:
            return False
        due, when = automation.next_at, automation.plan.when
        assert due and when, "only a schedule has a next time"
        automation.next_at = when.after(
            max(due, now() - LATE)
        )  # one occurrence stands for all that were missed
        queued = now() - max(due, firing_since)
        await open_occurrence(desk, tx, automation, due, queued_seconds=int(queued.total_seconds()))
    return True


async def open_occurrence(
    desk: Desk,
    tx: Tx,
    automation: Automation,
    due: datetime,
    *,
    by_hand: bool = False,
    queued_seconds: int = 0,
) -> Occurrence | None:
    """Creates an occurrence and starts its workflow. None if one already exists for that time."""
    occurrence = Occurrence(
        id=occurrence_id(automation.id, due),
        **columns_of(automation.actor),
        automation_id=automation.id,
        due_at=due,
        by_hand=by_hand,
        queued_seconds=queued_seconds,
        zone=automation.plan.zone,
    )
    if await tx.insert_new(occurrence) is None:
        return None
    await desk.jobs.start(
        tx, JobKind.OCCURRENCE, occurrence.id, occurrence.workspace_id, work_kind=automation.plan.task
    )
    return occurrence


async def forget_old(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await automations.forget_occurrences(tx, before=now() - _REMEMBERED)
        await automations.forget_finished(tx, before=now() - _LISTED_WHEN_FINISHED)


async def observe(observed: ChatEventContext) -> None:
    match observed.event:
        case BotMembership(present=True, chat_id=chat_id):
            await automations.find_destination_again(observed.tx, chat_id, None)
        case TopicChanged(event=TopicEvent.REOPENED, address=address):
            await automations.find_destination_again(observed.tx, address.chat_id, address.topic_id)
