"""Starts an occurrence, if it is on time, nothing blocks it and the previous one has ended."""

from datetime import timedelta

from activities.automations.blockers import allotment, block_on
from activities.automations.skipped import end_blocked, end_missed
from activities.chat.requests import start_run
from activities.desk import Desk
from infra.db import automations
from infra.db.database import Tx
from models.automations.recurrence import LATE, local
from models.automations.tables import Automation, Occurrence, OccurrenceState, Task
from models.chat.runs import Run
from models.chat.threads import Message, Speaker, Thread
from models.delivery.tables import DeliveryKind
from models.rows import columns_of, now
from models.telegram.types import Keyboard
from models.text.markdown import literal

_BEHIND_ANOTHER_SECONDS = 2.0


async def start(desk: Desk, tx: Tx, automation: Automation, occurrence: Occurrence) -> float | None:
    """Returns the seconds to wait if it is too early to tell."""
    plan, early = automation.plan, occurrence.due_at - now()
    if early.total_seconds() > 0:
        return early.total_seconds()
    if (automation.paused and not occurrence.by_hand) or bool(occurrence.events) != (
        plan.task is Task.EVENTS
    ):
        occurrence.end(OccurrenceState.CANCELLED, now())
    elif block := await block_on(tx, automation):
        await end_blocked(desk, tx, automation, occurrence, block)
    elif (
        plan.when and -early > LATE + timedelta(seconds=occurrence.queued_seconds) and not occurrence.by_hand
    ):
        await end_missed(desk, tx, automation, occurrence)
    elif plan.task is Task.RECAP and await _another_is_under_way(tx, automation):
        return _BEHIND_ANOTHER_SECONDS  # its period begins where that one's ends, if that one arrives
    else:
        await _begin(desk, tx, automation, occurrence)
    return None


async def _another_is_under_way(tx: Tx, automation: Automation) -> bool:
    return any(each.started_at for each in await automations.open_occurrences(tx, automation))


async def _begin(desk: Desk, tx: Tx, automation: Automation, occurrence: Occurrence) -> None:
    plan = automation.plan
    occurrence.state, occurrence.started_at, automation.missed = OccurrenceState.RUNNING, now(), False
    if plan.task.uses_model:
        await tx.insert(allotment(automation, occurrence.id))
    if plan.task is Task.REMINDER:
        await post(desk, tx, occurrence, f"**Reminder:** {literal(plan.text)}")
    elif plan.task is Task.RECAP:
        end = (now() if occurrence.by_hand else occurrence.due_at).replace(microsecond=0)  # as GitHub counts
        occurrence.since, occurrence.until = automation.covered_until, max(end, automation.covered_until)
    elif plan.task in (Task.PROMPT, Task.SKILL):
        await _ask(desk, tx, automation, occurrence)


async def _ask(desk: Desk, tx: Tx, automation: Automation, occurrence: Occurrence) -> None:
    plan, owner = automation.plan, columns_of(occurrence.actor)
    thread = await tx.insert(Thread(**owner))
    question = Message(
        **owner,
        thread_id=thread.id,
        speaker=Speaker.PERSON,
        author="An automation",
        text=f"Use the skill {plan.skill}. {plan.text}".strip() if plan.skill else plan.text,
        context=f"[A scheduled request, due now: {local(now(), plan.zone)}. Ask no questions back.]",
    )
    await tx.insert(question)
    run = Run(id=occurrence.id, **owner, thread_id=thread.id, question_id=question.id, final_only=True)
    await start_run(desk, tx, run)


async def post(
    desk: Desk,
    tx: Tx,
    occurrence: Occurrence,
    markdown: str,
    kind: DeliveryKind = DeliveryKind.CONTROL,
    keyboard: Keyboard = (),
) -> None:
    occurrence.state = OccurrenceState.SENDING
    await desk.outbox.post(
        tx,
        occurrence.key,
        occurrence.actor,
        markdown,
        kind=kind,
        keyboard=keyboard,
        reply_to=occurrence.reply_to,
        subject_id=occurrence.id,
        carried=True,
    )
