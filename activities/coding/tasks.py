"""A task's state changes. The caller has locked its row; its card and workflow are updated with it."""

from activities.coding import texts
from activities.desk import Desk
from activities.providers.usage import spent
from infra.db import coding, spending
from infra.db.database import Tx
from models.coding.tables import Stage, Task, TaskEntry, Voice
from models.jobs import JobKind, Queue
from models.rows import now
from models.telegram.types import Button, Keyboard
from models.text.markdown import literal

CANCEL, RETRY, ANSWER = "task_cancel", "task_retry", "task_answer"


async def begin(desk: Desk, tx: Tx, task: Task, request: str) -> None:
    await note(tx, task, "request", Voice.PERSON, request, author="The requester", user_id=task.user_id)
    await desk.outbox.post(
        tx,
        card_key(task),
        task.actor,
        texts.card(task, await spent(tx, task.id)),
        keyboard=card_buttons(task),
        reply_to=task.reply_to,
        subject_id=task.id,
    )
    await _wake(desk, tx, task)


async def note(
    tx: Tx,
    task: Task,
    key: str,
    voice: Voice,
    text: str,
    *,
    author: str = "",
    user_id: int | None = None,
    options: tuple[str, ...] = (),
) -> bool:
    """Adds to the journal. False if this was noted before."""
    entry = TaskEntry(
        workspace_id=task.workspace_id,
        task_id=task.id,
        number=task.entries + 1,
        key=key,
        voice=voice,
        author=author,
        user_id=user_id,
        text=text,
        options=options,
    )
    if not await tx.insert_new(entry):
        return False
    task.entries = entry.number
    if voice is not Voice.CODEX:
        task.last_input = entry.number
    if voice is Voice.PERSON:
        task.repairs = 0
    return True


async def take_up(desk: Desk, tx: Tx, task: Task) -> None:
    """Has a waiting task go on, or a working one look at its new inputs."""
    if task.stage.is_waiting:
        task.retries += 1
        await spending.unpin(tx, task.id)  # it goes on with the model that is selected now
        await move(desk, tx, task, task.next_stage())
    else:
        await tx.notify(task.id)


async def move(desk: Desk, tx: Tx, task: Task, stage: Stage, news: str = "", keyboard: Keyboard = ()) -> None:
    """Takes the task from whichever attempt holds it. `news` is said in a message of its own."""
    was, task.stage = task.stage, stage
    task.holder, task.stumbles, task.moves, task.moved_at = None, 0, task.moves + 1, now()
    if was is Stage.IMPLEMENTING:
        await coding.write_off_starts(tx, task.id)
    if stage.has_ended:
        task.ended_at = now()
        await coding.save_patch(tx, task, b"")
    if news:
        await say(desk, tx, task, str(task.moves), news, keyboard)
    if not (was.is_working and stage.is_working):  # between those, the card is kept up on a best effort
        task.steps = ()
        await desk.outbox.post(
            tx,
            f"{card_key(task)}:{task.moves}",
            task.actor,
            texts.card(task, await spent(tx, task.id)),
            keyboard=card_buttons(task),
            revises=card_key(task),
            subject_id=task.id,
        )
    if was.is_waiting or stage.has_ended:
        await _wake(desk, tx, task)


async def pause(desk: Desk, tx: Tx, task: Task, why: str) -> None:
    task.call_open = False  # whoever retries now knows of it
    news = f"**Paused:** {literal(task.title)}\n\n{why}\n\nIts work so far is kept."
    await move(desk, tx, task, Stage.PAUSED, news, (_choices(task, "Retry"),))


async def say(
    desk: Desk, tx: Tx, task: Task, name: str, markdown: str, keyboard: Keyboard = (), *, silent: bool = False
) -> None:
    """A reply to anything said here reaches the task."""
    key = f"task:{task.id}:say:{name}"
    await desk.outbox.post(
        tx,
        key,
        task.actor,
        markdown,
        keyboard=keyboard,
        reply_to=task.reply_to,
        subject_id=task.id,
        silent=silent,
    )


def button(label: str, action: str, task: Task, *details: int) -> Button:
    return Button(label=label, data=":".join([action, task.id.hex, *map(str, details)]))


def card_key(task: Task) -> str:
    return f"task:{task.id}:card"


def card_buttons(task: Task) -> Keyboard:
    again = {Stage.PAUSED: "Retry", Stage.AWAITING_APPROVAL: "Ask again"}.get(task.stage)
    return () if task.ended_at else (_choices(task, again),)


def _choices(task: Task, again: str | None) -> tuple[Button, ...]:
    cancel = button("Cancel", CANCEL, task)
    return (button(again, RETRY, task), cancel) if again else (cancel,)


async def _wake(desk: Desk, tx: Tx, task: Task) -> None:
    await tx.notify(task.id)
    await desk.jobs.start(tx, JobKind.TASK, task.id, task.workspace_id, queue=Queue.CODING)
