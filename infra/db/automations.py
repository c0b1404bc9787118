"""Queries about automations, their occurrences and time zones. Lock an automation before its occurrence."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import bindparam, delete, exists, func, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.automations.periods import Period
from models.automations.tables import Automation, Block, Occurrence, OccurrenceState
from models.automations.timezones import GroupZone
from models.chat.threads import Message
from models.delivery.tables import Delivery
from models.providers.spending import Allotment
from models.rows import now
from models.workspaces.tables import Group

_DUE = (
    select(Automation)
    .where(col(Automation.next_at) <= bindparam("moment"))
    .order_by(col(Automation.next_at))
    .limit(1)
    .with_for_update(key_share=True, skip_locked=True)
)
_OWNER = (
    select(Automation)
    .join(Occurrence)
    .where(Occurrence.id == bindparam("occurrence"))
    .with_for_update(key_share=True, of=Automation)
)
_OPEN = (
    select(Occurrence)
    .where(Occurrence.automation_id == bindparam("automation"), col(Occurrence.ended_at).is_(None))
    .order_by(col(Occurrence.id))
)
_LISTENING = col(Automation.repository_id).is_not(None) & ~col(Automation.paused)
_LIVE = col(Automation.next_at).is_not(None) | col(Automation.paused) | _LISTENING


async def lock_due(tx: Tx) -> Automation | None:
    """The one that has waited longest, of those that no other worker holds."""
    return await tx.first(_DUE, moment=now())


async def lock_occurrence(tx: Tx, occurrence_id: UUID) -> tuple[Automation | None, Occurrence | None]:
    return await tx.first(_OWNER, occurrence=occurrence_id), await tx.lock(Occurrence, occurrence_id)


async def open_occurrences(tx: Tx, automation: Automation) -> list[Occurrence]:
    return await tx.all(_OPEN, automation=automation.id)


async def has_missed_since(tx: Tx, automation: Automation, moment: datetime) -> bool:
    missed = Occurrence.automation_id == automation.id, Occurrence.state == OccurrenceState.MISSED
    return (
        await tx.first(select(Occurrence.id).where(*missed, col(Occurrence.ended_at) >= moment)) is not None
    )


async def share_allotment(tx: Tx, run_id: UUID, retry_id: UUID) -> None:
    """Puts a retry under the budgets of the schedule that made the first run, if one did."""
    if first := await tx.first(select(Allotment).where(Allotment.subject_id == run_id)):
        limits = first.model_dump(include={"workspace_id", "schedule_id", "per_run", "per_month"})
        await tx.insert(Allotment(subject_id=retry_id, **limits))


async def forget_occurrences(tx: Tx, before: datetime) -> None:
    await tx.exec(delete(Occurrence).where(col(Occurrence.ended_at) < before))


async def forget_finished(tx: Tx, before: datetime) -> None:
    """Deletes the automations whose final run ended before this time."""
    lately = exists().where(
        col(Occurrence.automation_id) == Automation.id,
        col(Occurrence.ended_at).is_(None) | (col(Occurrence.ended_at) >= before),
    )
    await tx.exec(delete(Automation).where(~_LIVE, ~lately))


async def visible(tx: Tx, actor: Actor) -> list[Automation]:
    """The automations to list: in private the person's own, and in a group all that post there."""
    own, here = Automation.user_id == actor.user_id, Automation.chat_id == actor.address.chat_id
    query = select(Automation).where(Automation.workspace_id == actor.workspace_id)
    return await tx.all(query.where(own if actor.address.is_private else here).order_by(col(Automation.id)))


async def count_owned(tx: Tx, actor: Actor) -> int:
    """How many automations the actor owns, leaving out those that will never run again."""
    own = Automation.workspace_id == actor.workspace_id, Automation.user_id == actor.user_id
    return await tx.first(select(func.count()).select_from(Automation).where(*own, _LIVE)) or 0


async def watched(tx: Tx) -> list[tuple[UUID, datetime]]:
    rows = await tx.exec(select(Automation.repository_id, Automation.covered_until).where(_LISTENING))
    return [(repository_id, since) for repository_id, since in rows if repository_id]


async def lock_subscribers(tx: Tx, repository_id: UUID) -> list[Automation]:
    query = select(Automation).where(Automation.repository_id == repository_id, _LISTENING)
    return await tx.all(query.order_by(col(Automation.id)).with_for_update(key_share=True))


async def find_destination_again(tx: Tx, chat_id: int, topic_id: int | None) -> None:
    lost = update(Automation).where(
        col(Automation.chat_id) == chat_id, col(Automation.blocked) == Block.DESTINATION_LOST
    )
    lost = lost if topic_id is None else lost.where(col(Automation.topic_id) == topic_id)
    await tx.exec(lost.values(blocked=None))


async def result_of(tx: Tx, occurrence: Occurrence) -> Delivery | None:
    query = select(Delivery).where(Delivery.subject_id == occurrence.id)
    return await tx.first(query.order_by(col(Delivery.seq).desc()))


async def group_zone(tx: Tx, chat_id: int) -> GroupZone | None:
    return await tx.first(select(GroupZone).join(Group).where(Group.chat_id == chat_id))


async def captured(tx: Tx, actor: Actor, period: Period, limit: int) -> tuple[list[Message], int]:
    """The latest of what members said among themselves in this topic, oldest first, and how much there is."""
    said = (
        Message.workspace_id == actor.workspace_id,
        Message.chat_id == actor.address.chat_id,
        Message.topic_id == actor.address.topic_id,
        col(Message.thread_id).is_(None),
        Message.created_at >= period.since,
        Message.created_at < period.until,
    )
    query = select(Message, func.count().over()).where(*said).order_by(col(Message.seq).desc())
    rows = list(await tx.exec(query.limit(limit)))
    return [message for message, _ in reversed(rows)], rows[0][1] if rows else 0
