"""Stop and /cancel: ends a run on whichever worker has it, and withdraws an answer not yet sent."""

from activities.chat.outcome import end_run
from activities.chat.streaming import draft_id
from activities.desk import Desk
from activities.update_context import MessageContext
from infra.db import deliveries, runs
from infra.db.database import Tx
from models.chat.runs import Run, RunCause, RunState
from models.chat.threads import Message
from models.delivery.tables import DeliveryState
from models.jobs import JobKind
from models.telegram.types import Address, Stop


async def cancel(said: MessageContext) -> None:
    unfinished = await _unfinished(said.tx, said.sender.id, said.address)
    stopped = [run for run in unfinished if await stop_run(said.desk, said.tx, run)]
    if len(stopped) > 1:
        await said.reply(f"Stopped {len(stopped)} requests.")
    else:
        await said.reply("Stopped." if stopped else "Nothing of yours is running here.")


async def stop_draft(desk: Desk, tx: Tx, stop: Stop) -> None:
    """Handles the Stop button of a draft.

    A private chat's id is its user's, so only that user can have pressed it.
    """
    for run in await _unfinished(tx, stop.address.chat_id, stop.address):
        if draft_id(run) == stop.draft_id:
            await stop_run(desk, tx, run)


async def stop_run(desk: Desk, tx: Tx, run: Run) -> bool:
    """Cancels a run, or withdraws its unsent answer. False if it is too late for either."""
    current = await tx.lock(Run, run.id)
    if current is None:
        return False
    if current.ended_at is None:
        await end_run(desk, tx, current, RunState.CANCELLED, RunCause.STOPPED)
        await tx.notify(run.id)
    elif not await _withdraw_answer(tx, current):
        return False
    await desk.jobs.nudge(tx, JobKind.CHAT, run.id)
    return True


async def _unfinished(tx: Tx, user_id: int, address: Address) -> list[Run]:
    # In this order, a run that ends between the two queries is in both.
    found = [
        *await runs.open_for(tx, user_id, address),
        *await deliveries.runs_awaiting(tx, user_id, address),
    ]
    return list({run.id: run for run in found}.values())


async def _withdraw_answer(tx: Tx, run: Run) -> bool:
    """Cancels the delivery of an unsent answer. False if there is none.

    If some parts were already sent, the answer stays in the conversation.
    """
    delivery = await deliveries.lock_unsent_answer(tx, run.id)
    if delivery is None:
        return False
    delivery.state, delivery.cause = DeliveryState.CANCELLED, RunCause.STOPPED
    if not await deliveries.has_left(tx, delivery):
        answer = await tx.get(Message, run.answer_id) if run.answer_id else None
        run.state, run.cause, run.answer_id = RunState.CANCELLED, RunCause.STOPPED, None
        if answer:
            await tx.flush()
            await tx.delete(answer)
    return True
