"""Replies and button taps about a task. Each input is stored, acknowledged and then passed to Codex."""

import asyncio
from collections.abc import Sequence
from functools import partial
from uuid import UUID

from activities.attachments.read import refusal_for
from activities.chat.questions import forwarded_text, own_words
from activities.coding import attachments, proposals, tasks, texts
from activities.coding.authorization import access_as_writer
from activities.desk import Desk
from activities.update_context import CallbackContext, Deferred, MessageContext, UpdateContext
from infra.db import coding, deliveries
from infra.db.database import Tx
from infra.telegram.render import render
from models.approvals import Approval, ApprovalState
from models.coding.tables import Stage, Task, Voice
from models.delivery.tables import Delivery
from models.failures import Conflict, Problem
from models.telegram.parts import TextPart
from models.telegram.types import Attachment, RepliedTo
from models.text.markdown import code, literal
from models.text.shorten import paragraphs

_START_SECONDS = 10
_OVER = "This task is over. Ask for a new one."


async def listen(said: MessageContext) -> bool:
    if await attachments.keep_album_item(said):
        return True
    if (subject_id := await _subject_of_reply(said)) is None:
        return False
    try:
        if task := await _task_behind(said, subject_id):
            await _pass_on(said, task)
        elif not await _add_to_proposal(said, subject_id):
            return False
    except Problem as problem:
        await said.reply(literal(str(problem)))
    return True


async def _pass_on(said: MessageContext, task: Task) -> None:
    message = said.message
    if task.is_trial:
        raise Problem("A test of the policy takes no replies. Change the policy with /policy.")
    if message.attachment and (refusal := refusal_for(message.attachment)):
        raise Problem(f"{refusal} Nothing was passed on.")
    if not (said.argument or message.attachment):
        raise Problem("That holds no words and no file, so nothing was passed on.")
    task = await _as_writer(said, task)
    words = paragraphs(
        f"> {message.replied_to.quote}" if message.replied_to and message.replied_to.quote else "",
        own_words(said),
        f"As background, and no requirement:\n{forwarded_text(said)}" if forwarded_text(said) else "",
    )
    sent = [message.attachment] if message.attachment else []
    await said.reply(await _give(said, task, words, sent), subject_id=task.id)


async def _add_to_proposal(said: MessageContext, approval_id: UUID) -> bool:
    """Handles a reply to a task's approval card. False if it replies to some other card."""
    approval = await said.tx.get(Approval, approval_id)
    if not (
        approval
        and approval.action == proposals.START.name
        and approval.actor.workspace_id == said.actor.workspace_id
    ):
        return False
    if approval.state is ApprovalState.APPROVED:
        if not said.unhurried:
            raise Deferred
        await _pass_on(said, await _once_started(said, approval))
        return True
    current = await said.tx.lock(Approval, approval.id)
    if current is None or current.state is not ApprovalState.PENDING:
        raise Problem("That card is closed, so this was not passed on. Reply to a newer one, or ask again.")
    await proposals.add_to_proposal(said, current)
    return True


async def _once_started(said: MessageContext, approval: Approval) -> Task:
    """Waits briefly for an approved task to exist, since a reply can arrive before it has started."""
    for _ in range(_START_SECONDS * 4):
        if task := await coding.behind(said.tx, approval.id):
            return task
        await asyncio.sleep(0.25)
    raise Problem("That task has not started, so this was not passed on. Reply to its card once it has.")


async def is_about_task(said: MessageContext) -> bool:
    return await _replied_about(said) is not None


async def cancel_by_reply(said: MessageContext) -> None:
    if task := await _replied_about(said):
        await _cancel(said, task)


async def cancel_by_button(tapped: CallbackContext) -> str:
    await _cancel(tapped, await tapped_task(tapped))
    return "Cancelled."


async def retry(tapped: CallbackContext) -> str:
    task = await _as_writer(tapped, await tapped_task(tapped))
    if task.stage not in {Stage.PAUSED, Stage.AWAITING_APPROVAL}:
        return "The task has already gone on."
    await tasks.take_up(tapped.desk, tapped.tx, task)
    return "Trying again."


async def answer(tapped: CallbackContext) -> str:
    task = await _as_writer(tapped, await tapped_task(tapped))
    if task.stage is Stage.ASKING:
        (question,) = await coding.entries(tapped.tx, task.id, after=task.entries - 1)
        for number, option in enumerate(question.options):
            if tapped.argument.partition(":")[2] == f"{question.number}:{number}":
                await _give(tapped, task, option)
                await tapped.reply(f"Answered: {literal(option)}", subject_id=task.id)
                return "Answered."
    return "That question has been answered."


async def repair(tapped: CallbackContext) -> str:
    task = await _as_writer(tapped, await tapped_task(tapped))
    if not (task.result and task.result.commit.startswith(tapped.argument.partition(":")[2])):
        return "The task has pushed a newer commit since."
    if task.stage.is_working:
        return "The task is at work. Its next turn gets the failed checks."
    return await _give(tapped, task, "Repair the failed GitHub checks.")


async def status(said: MessageContext) -> Sequence[str]:
    open_tasks = await coding.open_in_chat(said.tx, said.actor.workspace_id, said.address.chat_id)
    lines = [f"Task: {texts.headline(task)}" for task in open_tasks]
    for repository_id in dict.fromkeys(task.repository_id for task in open_tasks):
        checks = (await coding.rules(said.tx, repository_id)).checks
        lines.append(f"Checks for these tasks: {', '.join(map(code, checks)) or 'none'} (/policy)")
    return lines


async def cancel(desk: Desk, tx: Tx, task: Task) -> None:
    """Cancels the task. A running attempt is notified at once, which ends its sandbox and proxy key."""
    if task.ended_at:
        raise Conflict("This task is already over.")
    if task.push_begun or not task.result_told:
        left = f"It was being published, so {code(task.branch)} may be on GitHub, with a pull request."
    else:
        left = "Its pull request stays as it is." if task.pull else "Nothing was published."
    await tasks.move(desk, tx, task, Stage.CANCELLED, f"Cancelled: {literal(task.title)}\n\n{left}")


async def _cancel(exchange: UpdateContext, task: Task) -> None:
    if exchange.sender.id != task.user_id and not exchange.by_admin:
        raise Problem("Only the person who asked, or an admin, can cancel this task.")
    if current := await exchange.tx.lock(Task, task.id):
        await cancel(exchange.desk, exchange.tx, current)


async def _give(exchange: UpdateContext, task: Task, words: str, sent: Sequence[Attachment] = ()) -> str:
    """Adds a person's input to the task, and returns the acknowledgement to show them."""
    working, sender = task.stage.is_working, exchange.sender
    await tasks.note(
        exchange.tx,
        task,
        exchange.key,
        Voice.PERSON,
        words,
        author=sender.name,
        user_id=sender.id,
        attachments=sent,
    )
    await tasks.take_up(exchange.desk, exchange.tx, task)
    return "Noted. Codex gets it next." if working else "Noted. The task goes on."


async def _as_writer(exchange: UpdateContext, task: Task) -> Task:
    """Checks that the sender may write to the repository, and locks the task.

    The requester is not checked here, because each stage does that.
    """
    if exchange.sender.id != task.user_id:
        if not exchange.unhurried:
            raise Deferred
        await access_as_writer(exchange.desk, exchange.actor, task.repository_id)
    current = await exchange.tx.lock(Task, task.id)
    if current is None or current.ended_at:
        raise Problem(_OVER)
    return current


async def _replied_about(said: MessageContext) -> Task | None:
    subject_id = await _subject_of_reply(said)
    return await _task_behind(said, subject_id) if subject_id else None


async def _subject_of_reply(said: MessageContext) -> UUID | None:
    if said.member is None or said.message.replied_to is None or not said.addressed:
        return None
    delivery = await _delivery_of(said, said.message.replied_to)
    return delivery.subject_id if delivery else None


async def _task_behind(said: MessageContext, subject_id: UUID) -> Task | None:
    task = await coding.behind(said.tx, subject_id)
    return task if task and task.workspace_id == said.actor.workspace_id else None


async def _delivery_of(said: MessageContext, message: RepliedTo) -> Delivery | None:
    """The delivery that a message came from. An unconfirmed one has no id, so it is matched by text."""
    by_id = partial(deliveries.by_message, said.tx, said.address.chat_id, message.message_id)
    if (known := await by_id()) or message.author_id != said.desk.telegram.bot_id:
        return known
    for delivery in await coding.unconfirmed(said.tx, said.address):
        parts = render(delivery.text, overflow_to_file=False)
        if any(isinstance(part, TextPart) and part.text.strip() == message.text.strip() for part in parts):
            return delivery
    return await by_id()  # it may have been confirmed between the two looks


async def tapped_task(tapped: CallbackContext) -> Task:
    task = await tapped.tx.get(Task, tapped.row_id) if tapped.row_id else None
    if not task or task.address != tapped.address or task.workspace_id != tapped.actor.workspace_id:
        raise Problem("This task is no longer kept.")
    return task
