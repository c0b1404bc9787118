"""Accepts a request to the assistant, retries it and reports its status."""

from collections.abc import Sequence

from activities.attachments.read import refusal_for
from activities.chat import questions
from activities.chat.cancel import stop_run
from activities.chat.streaming import StreamingAnswer
from activities.chat.threads import thread_for
from activities.desk import Desk
from activities.update_context import CallbackContext, MessageContext
from infra.db import automations, pieces, runs
from infra.db.database import Tx
from models.chat.pieces import sent_together
from models.chat.runs import Run, RunState
from models.chat.threads import Message, Speaker
from models.jobs import JobKind
from models.rows import columns_of, now
from models.text.markdown import literal

_PREVIEW_LENGTH = 60


async def listen(said: MessageContext) -> bool:
    if await questions.join(said) or (said.message.forwarded and await _join_comment(said)):
        return True
    await (ask(said) if said.addressed else questions.keep_loose(said))
    return said.addressed


async def ask(said: MessageContext) -> None:
    message = said.message
    alone = not (message.album_id or (message.forwarded and said.argument))
    if message.attachment and alone and (refusal := refusal_for(message.attachment)):
        await said.reply(refusal)
        return
    context = await questions.context_of(said)
    has_file = message.attachment or (message.replied_to and message.replied_to.attachment)
    if not (said.argument or context or has_file):
        await said.reply("What would you like to know? For example: `/ask where is sign-in?`")
        return
    if message.edited_at:
        await pieces.remove_overheard(said.tx, message)
    thread = await thread_for(said)
    owner = columns_of(said.actor)
    question = Message(
        **owner,
        thread_id=thread.id,
        speaker=Speaker.PERSON,
        text=questions.own_words(said),
        context=context,
        author=said.sender.name,
        telegram_id=message.message_id,
        sent_at=message.sent_at,
    )
    await said.tx.insert(question)
    run = Run(**owner, thread_id=thread.id, question_id=question.id, reply_to=said.reply_to)
    await questions.open_pieces(said, run)
    await start_run(said.desk, said.tx, run)


async def _join_comment(said: MessageContext) -> bool:
    """Adds a forward to the comment sent with it, which was taken at once as an ordinary question.

    If the model has been asked already, that run is stopped without a notice and another takes its place.
    """
    run = await pieces.lock_newest_open_run(said.tx, said.actor)
    if run is None or run.step:
        return False
    question = await said.tx.get_one(Message, run.question_id)
    if not question.sent_at or not sent_together(question.sent_at, said.message.sent_at):
        return False
    if run.state is RunState.QUEUED:
        await questions.reopen(said, run, question)
    else:
        await stop_run(said.desk, said.tx, run)
        await questions.reopen(said, again := _repetition_of(run), question)
        await start_run(said.desk, said.tx, again)
    await said.tx.flush()
    return await questions.join(said)


def _repetition_of(run: Run) -> Run:
    return Run(
        **columns_of(run.actor),
        thread_id=run.thread_id,
        question_id=run.question_id,
        reply_to=run.reply_to,
        retry_of=run.id,
        has_pieces=run.has_pieces,
        gather_until=now() if run.has_pieces else None,
    )


async def start_run(desk: Desk, tx: Tx, run: Run) -> bool:
    """False if it retries a run that has been retried already."""
    if (stored := await tx.insert_new(run)) is None:
        return False
    if not run.final_only:
        tx.after_commit(StreamingAnswer(desk, stored).open)
    await desk.jobs.start(tx, JobKind.CHAT, run.id, run.workspace_id)
    return True


async def retry(tapped: CallbackContext) -> str:
    failed = await tapped.tx.get(Run, tapped.row_id) if tapped.row_id else None
    if not failed or failed.state is not RunState.FAILED or failed.address != tapped.address:
        return "That request is no longer kept. Please ask again."
    if failed.user_id != tapped.sender.id:
        return "Only the person who asked can retry."
    again = _repetition_of(failed)
    if not await start_run(tapped.desk, tapped.tx, again):
        return "It has already been retried."
    await automations.share_allotment(tapped.tx, failed.id, again.id)
    return "Trying again."


async def status(said: MessageContext) -> Sequence[str]:
    lines = []
    for run in await runs.open_for(said.tx, said.sender.id, said.address):
        question = " ".join((await said.tx.get_one(Message, run.question_id)).content.split())
        preview = question[:_PREVIEW_LENGTH] + ("…" if len(question) > _PREVIEW_LENGTH else "")
        state = "Running" if run.state is RunState.RUNNING else "Waiting its turn"
        lines.append(
            f"{state}, asked {(now() - run.created_at).total_seconds():.0f} s ago: {literal(preview)}"
        )
    return lines
