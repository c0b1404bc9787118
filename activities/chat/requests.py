"""Accepting a request, retrying it and stopping it: what a person can do to a run."""

from collections.abc import Sequence

from activities.chat.endings import end_run
from activities.chat.threads import thread_for
from activities.desk import Desk
from activities.exchange import Said, Tapped
from infra.db import runs
from infra.db.database import Tx
from models.markdown import literal
from models.rows import columns_of, now
from models.runs import Run, RunCause, RunState
from models.threads import Message, Speaker

_PREVIEW_LENGTH = 60


async def listen(said: Said) -> bool:
    if said.addressed:
        await ask(said)
    return said.addressed


async def ask(said: Said) -> None:
    if not said.argument:
        await said.reply(
            "What would you like to know? Write it as text, for example `/ask where is sign-in?`"
        )
        return
    thread = await thread_for(said)
    owner = columns_of(said.actor)
    question = Message(
        **owner,
        thread_id=thread.id,
        speaker=Speaker.PERSON,
        text=said.argument,
        telegram_id=said.message.message_id,
    )
    await said.tx.insert(question)
    run = Run(**owner, thread_id=thread.id, question_id=question.id, reply_to=said.reply_to)
    await start_run(said.desk, said.tx, run)


async def start_run(desk: Desk, tx: Tx, run: Run) -> bool:
    """False if it retries a run that has been retried already."""
    if await tx.insert_new(run) is None:
        return False
    await desk.jobs.start(tx, "chat", run.id, run.workspace_id)
    return True


async def retry(tapped: Tapped) -> str:
    failed = await tapped.tx.get(Run, tapped.row_id) if tapped.row_id else None
    if not failed or failed.state is not RunState.FAILED or failed.address != tapped.address:
        return "That request is no longer kept. Please ask again."
    if failed.user_id != tapped.sender.id:
        return "Only the person who asked can retry."
    again = Run(
        **columns_of(failed.actor),
        thread_id=failed.thread_id,
        question_id=failed.question_id,
        reply_to=failed.reply_to,
        retry_of=failed.id,
    )
    return (
        "Trying again." if await start_run(tapped.desk, tapped.tx, again) else "It has already been retried."
    )


async def cancel(said: Said) -> None:
    open_runs = await runs.open_for(said.tx, said.sender.id, said.address)
    stopped = [run for run in open_runs if await stop_run(said.desk, said.tx, run)]
    if len(stopped) > 1:
        await said.reply(f"Stopped {len(stopped)} requests.")
    else:
        await said.reply("Stopped." if stopped else "Nothing of yours is running here.")


async def stop_run(desk: Desk, tx: Tx, run: Run) -> bool:
    """Ends it at once, on whichever worker it is. False if it had already ended."""
    current = await tx.lock(Run, run.id)
    if current is None or current.ended_at:
        return False
    await end_run(desk, tx, current, RunState.CANCELLED, RunCause.STOPPED)
    await tx.notify(run.id)
    await desk.jobs.nudge(tx, "chat", run.id)
    return True


async def status(said: Said) -> Sequence[str]:
    lines = []
    for run in await runs.open_for(said.tx, said.sender.id, said.address):
        question = " ".join((await said.tx.get_one(Message, run.question_id)).text.split())
        preview = question[:_PREVIEW_LENGTH] + ("…" if len(question) > _PREVIEW_LENGTH else "")
        state = "Running" if run.state is RunState.RUNNING else "Waiting its turn"
        lines.append(
            f"{state}, asked {(now() - run.created_at).total_seconds():.0f} s ago: {literal(preview)}"
        )
    return lines
