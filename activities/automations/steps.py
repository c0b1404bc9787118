"""The occurrence workflow's activities. Repeating one posts and spends nothing twice."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta

from temporalio import activity

from activities.automations import start
from activities.automations.blockers import BY_CAUSE
from activities.automations.skipped import end_blocked
from activities.ci.posts import explain_commits
from activities.delivery.sender import Sender
from activities.desk import Desk
from activities.feature import Activities
from activities.recaps.compose import write_recap
from activities.repositories.access import access_repository
from activities.repositories.errors import Unavailable
from infra.db import automations
from infra.db.database import Tx
from infra.temporal.shielding import shielded
from models.automations.tables import Automation, Block, Occurrence, OccurrenceState, Task
from models.chat.runs import Run, RunCause, RunState
from models.delivery.tables import DeliveryKind, DeliveryState
from models.failures import Problem, Refused
from models.jobs import JobKind
from models.payloads import Ref
from models.rows import now
from models.text.markdown import link
from models.text.shorten import paragraphs

_UNNUDGED_SECONDS = 30.0  # a run nudges its occurrence when it ends; the timer is the fallback
_PAUSE_SECONDS = 5.0
_RECAP_PATIENCE = timedelta(seconds=30)  # then it goes without the repositories that did not answer
_BURST_PATIENCE = timedelta(hours=2)  # longer than a rate limit lasts
_OUR_FAULT = "I could not finish a recap or an automation, because of a fault on my side."
_ARRIVED = {
    DeliveryState.SENT: OccurrenceState.DELIVERED,
    DeliveryState.UNCERTAIN: OccurrenceState.UNCERTAIN,
    DeliveryState.REPEATED: OccurrenceState.DELIVERED,
}

_Held = tuple[Tx, Automation | None, Occurrence | None]


class OccurrenceActivities(Activities):
    @activity.defn(name="prepare_occurrence")
    @shielded
    async def prepare_occurrence(self, ref: Ref) -> float | None:
        """Returns the seconds to wait, or None once its message is in the outbox or it will have none."""
        async with self._open(ref) as (tx, automation, occurrence):
            waiting = occurrence if occurrence and occurrence.state is OccurrenceState.WAITING else None
            if waiting and automation and (pause := await start.start(self.desk, tx, automation, waiting)):
                return pause
            if occurrence is None or occurrence.state is not OccurrenceState.RUNNING:
                return None
            if run := await tx.get(Run, occurrence.id):
                return None if run.ended_at else _UNNUDGED_SECONDS
        if occurrence.until:
            return await self._recap(ref, occurrence, automation)
        return await self._burst(ref, occurrence, automation)

    @activity.defn(name="deliver_occurrence")
    @shielded
    async def deliver_occurrence(self, ref: Ref) -> float | None:
        """Sends its message and records how that went. Returns the seconds to wait if some of it is left."""
        if (pause := await self.desk.shared(Sender).deliver(ref.id)) is not None:
            return pause
        async with self._open(ref) as (tx, automation, occurrence):
            await self.desk.ledger.forget(tx, ref.id)
            return await self._close(tx, automation, occurrence) if occurrence else None

    @activity.defn(name="give_up_occurrence")
    async def give_up_occurrence(self, ref: Ref) -> None:
        async with self._open(ref) as (tx, _, occurrence):
            if occurrence and occurrence.state is not OccurrenceState.SENDING:
                occurrence.end(OccurrenceState.FAILED, now(), RunCause.INTERNAL)
                await self.desk.outbox.post(tx, f"{occurrence.key}:fault", occurrence.actor, _OUR_FAULT)

    @contextlib.asynccontextmanager
    async def _open(self, ref: Ref, only: OccurrenceState | None = None) -> AsyncIterator[_Held]:
        """Opens a transaction and locks the occurrence.

        Yields None for it once it has ended or left the state `only`, so that a late worker changes nothing.
        """
        async with self.desk.db.transaction() as tx:
            automation, occurrence = await automations.lock_occurrence(tx, ref.id)
            is_open = occurrence and not occurrence.ended_at and only in (None, occurrence.state)
            yield tx, automation, occurrence if is_open else None

    async def _recap(self, ref: Ref, began: Occurrence, planned: Automation | None) -> float | None:
        patient = planned is not None and _has_run_for(began) < _RECAP_PATIENCE
        try:
            recap = await write_recap(self.desk, began, planned, patient=patient)
        except Unavailable:
            return _PAUSE_SECONDS
        async with self._open(ref, OccurrenceState.RUNNING) as (tx, automation, occurrence):
            if occurrence is None:
                return None
            occurrence.behind = recap.behind
            if automation and (block := BY_CAUSE.get(recap.refusal)):
                await end_blocked(self.desk, tx, automation, occurrence, block)
            elif (
                automation and recap.is_empty and automation.plan.silent_when_empty and not occurrence.by_hand
            ):
                occurrence.end(OccurrenceState.SILENT, now())
                _move_on(automation, occurrence)
            else:
                await start.post(self.desk, tx, occurrence, recap.text, DeliveryKind.ANSWER)
        return None

    async def _burst(self, ref: Ref, began: Occurrence, planned: Automation | None) -> float | None:
        found = None
        try:
            if planned and planned.repository_id:
                found = await access_repository(self.desk, began.actor, planned.repository_id)
        except (Problem, Refused) as failure:
            if isinstance(failure, Unavailable) and _has_run_for(began) < _BURST_PATIENCE:
                return failure.retry_after or _PAUSE_SECONDS
        excerpts, buttons = await explain_commits(found, began.failed_commits) if found else ([], ())
        async with self._open(ref, OccurrenceState.RUNNING) as (tx, automation, burst):
            if burst and found and burst.lines:
                more = burst.events - len(burst.lines)
                lines = [f"- {line}" for line in burst.lines] + [f"- and {more} more"] * bool(more)
                heading = f"**{link(found.info.full_name, found.info.html_url)}**\n"
                text = paragraphs("\n".join([heading, *lines]), *excerpts)
                await start.post(self.desk, tx, burst, text, keyboard=(*buttons, *burst.keyboard))
            elif burst and automation and not found and automation.plan.task is Task.EVENTS:
                await end_blocked(self.desk, tx, automation, burst, Block.REPOSITORY_LOST)
            elif burst:  # its plan was replaced, or its run erased
                burst.end(OccurrenceState.CANCELLED, now())
        return None

    async def _close(self, tx: Tx, automation: Automation | None, occurrence: Occurrence) -> float | None:
        result, run = await automations.result_of(tx, occurrence), await tx.get(Run, occurrence.id)
        if result and result.state is DeliveryState.PENDING:
            return _PAUSE_SECONDS
        unanswered = run.cause if run and run.state is not RunState.ANSWERED else None
        arrived = _ARRIVED.get(result.state) if result else None
        cause = result.cause if result and not arrived else unanswered
        if automation and (block := BY_CAUSE.get(cause)):
            await end_blocked(self.desk, tx, automation, occurrence, block, told=arrived is not None)
        elif arrived and not unanswered:
            occurrence.end(arrived, now())
            if automation:
                _move_on(automation, occurrence)
        else:
            occurrence.end(
                OccurrenceState.CANCELLED if cause == RunCause.STOPPED else OccurrenceState.FAILED,
                now(),
                cause,
            )
        return None


def _move_on(automation: Automation, occurrence: Occurrence) -> None:
    automation.blocked = None
    if occurrence.until and automation.plan.task is Task.RECAP:
        automation.covered_until, automation.behind = occurrence.until, occurrence.behind


def _has_run_for(occurrence: Occurrence) -> timedelta:
    return now() - (occurrence.started_at or occurrence.created_at)


async def run_ended(desk: Desk, tx: Tx, run: Run) -> None:
    if run.final_only:
        await desk.jobs.nudge(tx, JobKind.OCCURRENCE, run.id)
