"""A task's state changes. The caller has locked its row; its card and workflow are updated with it."""

from collections.abc import Sequence

from activities.approvals.cards import withdraw
from activities.changes.buttons import pull_button
from activities.coding import texts
from activities.desk import Desk
from activities.inbox.due import note_waiting
from activities.providers.usage import spent
from infra.db import coding, deliveries, spending
from infra.db.database import Tx
from models.coding.tables import Stage, Task, TaskEntry, Voice
from models.github.changes import ChangeKind
from models.jobs import JobKind, Queue
from models.rows import now
from models.telegram.types import Attachment, Button, Keyboard
from models.text.markdown import literal

CANCEL, RETRY, ANSWER = "task_cancel", "task_retry", "task_answer"
ALLOW, DIFF, REPAIR, REVIEW = "task_allow", "task_diff", "task_repair", "task_review"
PUBLISH_CHANGE = "publish_change"


async def begin(desk: Desk, tx: Tx, task: Task, request: str, attachments: Sequence[Attachment] = ()) -> None:
    await note(
        tx,
        task,
        "request",
        Voice.PERSON,
        request,
        author="The requester",
        user_id=task.user_id,
        attachments=attachments,
    )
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
    attachments: Sequence[Attachment] = (),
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
        attachments=tuple(attachments),
    )
    if not await tx.insert_new(entry):
        return False
    task.entries = entry.number
    if voice is not Voice.CODEX:
        task.last_input = entry.number
    if voice is Voice.PERSON:
        task.repairs, task.installs = 0, 0
    return True


async def take_up(desk: Desk, tx: Tx, task: Task) -> None:
    """Resumes a waiting task, or notifies a working one of its new inputs."""
    if task.stage.is_waiting:
        task.retries += 1
        await spending.unpin(tx, task.id)  # it goes on with the model that is selected now
        await move(desk, tx, task, task.next_stage())
    else:
        await tx.notify(task.id)


async def move(desk: Desk, tx: Tx, task: Task, stage: Stage, news: str = "", keyboard: Keyboard = ()) -> None:
    """Moves the task to `stage`, which supersedes its attempt. `news` is sent as a separate message."""
    if stage.is_waiting and stage is not Stage.DELIVERED:
        await note_waiting(desk, tx, task.actor)
    await _close_buttons(desk, tx, task, stage)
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


async def pause(desk: Desk, tx: Tx, task: Task, why: str, refused_hosts: Sequence[str] = ()) -> None:
    """Pauses the task with a Retry button. An admin is offered buttons that allow `refused_hosts`."""
    task.call_open = False  # whoever retries now knows of it
    task.refused_hosts = tuple(refused_hosts)
    allow = (
        button("Allow and retry", ALLOW, task, task.moves + 1),
        button("Allow all public hosts", ALLOW, task, task.moves + 1, 1),
    )
    news = f"**Paused:** {literal(task.title)}\n\n{why}\n\nIts work so far is kept."
    await move(desk, tx, task, Stage.PAUSED, news, (*[allow] * bool(refused_hosts), _choices(task, "Retry")))


async def say(
    desk: Desk, tx: Tx, task: Task, name: str, markdown: str, keyboard: Keyboard = (), *, silent: bool = False
) -> None:
    """Posts a message about the task. A reply to that message reaches the task."""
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


def result_buttons(task: Task, *, may_merge: bool) -> Keyboard:
    assert task.pull
    look = (button("Diff", DIFF, task), Button(label="Open on GitHub", url=task.pull.url))
    changes = [ChangeKind.READY] * task.branch.startswith("repodesk/") + [ChangeKind.MERGE] * may_merge
    next_steps = [pull_button(kind, task.repository_id, task.pull.number) for kind in changes]
    return look, (button("Review it", REVIEW, task), *next_steps)


async def _close_buttons(desk: Desk, tx: Tx, task: Task, next_stage: Stage) -> None:
    """Removes the buttons of the notice, question or card that the task was waiting on."""
    status = "The task has ended." if next_stage.has_ended else "The task went on."
    if task.stage is Stage.AWAITING_APPROVAL:
        for approval in await coding.lock_pending(tx, task.workspace_id, PUBLISH_CHANGE, task.id):
            await withdraw(desk, tx, approval, "The task has moved on, so this change was not published.")
    elif task.stage in {Stage.PAUSED, Stage.ASKING}:
        notice = await deliveries.by_key(tx, f"task:{task.id}:say:{task.moves}")
        if notice and notice.keyboard:
            text = f"{notice.text}\n\n**{status}**"
            await desk.outbox.post(
                tx, f"{notice.key}:closed", task.actor, text, revises=notice.key, subject_id=task.id
            )


def _choices(task: Task, again: str | None) -> tuple[Button, ...]:
    cancel = button("Cancel", CANCEL, task)
    return (button(again, RETRY, task), cancel) if again else (cancel,)


async def _wake(desk: Desk, tx: Tx, task: Task) -> None:
    await tx.notify(task.id)
    await desk.jobs.start(tx, JobKind.TASK, task.id, task.workspace_id, queue=Queue.CODING)
