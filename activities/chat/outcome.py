"""Ends a run, once, in the same transaction that posts its answer or its notice."""

from collections.abc import Iterable

from activities.chat.texts import Notice, notice_for
from activities.desk import Desk
from infra.db import pieces, runs
from infra.db.database import Tx
from infra.logs import log
from models.chat.citations import Source, link_citations
from models.chat.runs import Run, RunCause, RunState
from models.chat.threads import Message, Speaker
from models.delivery.tables import DeliveryKind
from models.jobs import JobKind
from models.providers.completions import Completion
from models.rows import columns_of, now
from models.telegram.types import Button
from models.text.markdown import literal

RETRY = "retry"
_TRUNCATED = "\n\n_The model reached its output limit here._"


async def answer(desk: Desk, tx: Tx, run: Run, completion: Completion, sources: Iterable[Source]) -> None:
    text = completion.turn.text
    if not text.strip():
        await fail(desk, tx, run, RunCause.EMPTY_ANSWER)
        return
    message = Message(**columns_of(run.actor), thread_id=run.thread_id, speaker=Speaker.ASSISTANT, text=text)
    await tx.insert(message)
    await desk.outbox.post(
        tx,
        _ending_key(run),
        run.actor,
        link_citations(text, sources) + _footnotes(run, completion),
        kind=DeliveryKind.ANSWER,
        reply_to=run.reply_to,
        subject_id=run.id,
        carried=True,
    )
    run.answer_id = message.id
    await end_run(desk, tx, run, RunState.ANSWERED)


async def fail(desk: Desk, tx: Tx, run: Run, cause: str, notice: Notice | None = None) -> None:
    notice = notice or notice_for(cause)
    retry = Button(label="Retry", data=f"{RETRY}:{run.id.hex}")
    await desk.outbox.post(
        tx,
        _ending_key(run),
        run.actor,
        notice.text,
        keyboard=((retry,),) if notice.retry else (),
        reply_to=run.reply_to,
        subject_id=run.id,
        carried=True,
    )
    log.warning("run_failed", run_id=str(run.id), cause=cause)
    await end_run(desk, tx, run, RunState.FAILED, cause)


async def end_run(desk: Desk, tx: Tx, run: Run, state: RunState, cause: str | None = None) -> None:
    run.state, run.cause, run.ended_at = state, cause, now()
    await desk.ledger.forget(tx, run.id)
    if run.has_pieces:
        await pieces.drop_images(tx, run.question_id)
    for feature in desk.catalog.features:
        if feature.run_ended:
            await feature.run_ended(desk, tx, run)
    for waiting_id in await runs.next_in_line(tx, run):
        await desk.jobs.nudge(tx, JobKind.CHAT, waiting_id)


def _footnotes(run: Run, completion: Completion) -> str:
    fallback = completion.fallback or run.fallback_model
    used = (
        f"\n\n_The usual model was unavailable, so I used the fallback, {literal(fallback)}._"
        if fallback
        else ""
    )
    return _TRUNCATED * completion.truncated + used


def _ending_key(run: Run) -> str:
    return f"run:{run.id}:ending"
