"""Replies and button taps about a task. Each input is stored, acknowledged and then passed to Codex."""

from collections.abc import Sequence
from functools import partial

from activities.coding import tasks, texts
from activities.coding.authorization import access_as_writer
from activities.desk import Desk
from activities.update_context import CallbackContext, Deferred, MessageContext, UpdateContext
from infra.db import coding, deliveries
from infra.db.database import Tx
from infra.telegram.render import render
from models.coding.tables import Stage, Task, Voice
from models.delivery.tables import Delivery
from models.failures import Conflict, Problem
from models.telegram.parts import TextPart
from models.telegram.types import RepliedTo
from models.text.markdown import code, literal

_OVER = "This task is over. Ask for a new one."


async def listen(said: MessageContext) -> bool:
    if (task := await _replied_about(said)) is None:
        return False
    try:
        if not said.argument or said.message.attachment or said.message.forwarded:
            raise Problem("A task takes only text that you write yourself, so this was not passed on.")
        task = await _as_writer(said, task)
        words = said.argument
        if said.message.replied_to and said.message.replied_to.quote:
            words = f"> {said.message.replied_to.quote}\n\n{words}"
        await said.reply(await _give(said, task, words), subject_id=task.id)
    except Problem as problem:
        await said.reply(literal(str(problem)))
    return True


async def is_about_task(said: MessageContext) -> bool:
    return await _replied_about(said) is not None


async def cancel_by_reply(said: MessageContext) -> None:
    if task := await _replied_about(said):
        await _cancel(said, task)


async def cancel_by_button(tapped: CallbackContext) -> str:
    await _cancel(tapped, await _tapped_about(tapped))
    return "Cancelled."


async def retry(tapped: CallbackContext) -> str:
    task = await _as_writer(tapped, await _tapped_about(tapped))
    if task.stage not in {Stage.PAUSED, Stage.AWAITING_APPROVAL}:
        return "The task has already gone on."
    await tasks.take_up(tapped.desk, tapped.tx, task)
    return "Trying again."


async def answer(tapped: CallbackContext) -> str:
    task = await _as_writer(tapped, await _tapped_about(tapped))
    if task.stage is Stage.ASKING:
        (question,) = await coding.entries(tapped.tx, task.id, after=task.entries - 1)
        for number, option in enumerate(question.options):
            if tapped.argument.partition(":")[2] == f"{question.number}:{number}":
                await _give(tapped, task, option)
                await tapped.reply(f"Answered: {literal(option)}", subject_id=task.id)
                return "Answered."
    return "That question has been answered."


async def status(said: MessageContext) -> Sequence[str]:
    open_tasks = await coding.open_in_chat(said.tx, said.actor.workspace_id, said.address.chat_id)
    lines = [f"Task: {texts.headline(task)}" for task in open_tasks]
    for repository_id in dict.fromkeys(task.repository_id for task in open_tasks):
        checks = (await coding.rules(said.tx, repository_id)).checks
        lines.append(f"Checks for these tasks: {', '.join(map(code, checks)) or 'none'} (/policy)")
    return lines


async def cancel(desk: Desk, tx: Tx, task: Task) -> None:
    """The attempt that holds the task hears of it at once, and its sandbox and key end with it."""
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


async def _give(exchange: UpdateContext, task: Task, words: str) -> str:
    """Returns the acknowledgement."""
    working, sender = task.stage.is_working, exchange.sender
    await tasks.note(
        exchange.tx, task, exchange.key, Voice.PERSON, words, author=sender.name, user_id=sender.id
    )
    await tasks.take_up(exchange.desk, exchange.tx, task)
    return "Noted. Codex gets it next." if working else "Noted. The task goes on."


async def _as_writer(exchange: UpdateContext, task: Task) -> Task:
    """The task, locked. Its requester's own access is checked by each stage."""
    if exchange.sender.id != task.user_id:
        if not exchange.unhurried:
            raise Deferred
        await access_as_writer(exchange.desk, exchange.actor, task.repository_id)
    current = await exchange.tx.lock(Task, task.id)
    if current is None or current.ended_at:
        raise Problem(_OVER)
    return current


async def _replied_about(said: MessageContext) -> Task | None:
    if said.member is None or said.message.replied_to is None or not said.addressed:
        return None
    delivery = await _delivery_of(said, said.message.replied_to)
    task = await coding.behind(said.tx, delivery.subject_id) if delivery and delivery.subject_id else None
    return task if task and task.workspace_id == said.member.workspace_id else None


async def _delivery_of(said: MessageContext, message: RepliedTo) -> Delivery | None:
    """Telegram never told us the id of a message that it did not confirm, so that is known by its text."""
    by_id = partial(deliveries.by_message, said.tx, said.address.chat_id, message.message_id)
    if (known := await by_id()) or message.author_id != said.desk.telegram.bot_id:
        return known
    for delivery in await coding.unconfirmed(said.tx, said.address):
        parts = render(delivery.text, overflow_to_file=False)
        if any(isinstance(part, TextPart) and part.text.strip() == message.text.strip() for part in parts):
            return delivery
    return await by_id()  # it may have been confirmed between the two looks


async def _tapped_about(tapped: CallbackContext) -> Task:
    task = await tapped.tx.get(Task, tapped.row_id) if tapped.row_id else None
    if not task or task.address != tapped.address or task.workspace_id != tapped.actor.workspace_id:
        raise Problem("This task is no longer kept.")
    return task
