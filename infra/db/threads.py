"""Queries about threads and what was said in them."""

from sqlalchemy.orm import aliased
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.runs import Run
from models.threads import Message, Thread


async def latest_of(tx: Tx, actor: Actor) -> Thread | None:
    query = select(Thread).where(
        Thread.workspace_id == actor.workspace_id,
        Thread.user_id == actor.user_id,
        Thread.chat_id == actor.address.chat_id,
        Thread.topic_id == actor.address.topic_id,
    )
    return await tx.first(query.order_by(col(Thread.id).desc()))


async def exchanges_before(tx: Tx, run: Run, limit: int) -> list[tuple[str, str]]:
    """The thread's latest questions with their answers, oldest first."""
    question, answer = aliased(Message), aliased(Message)
    query = (
        select(question, answer.text)
        .select_from(Run)
        .join(question, col(question.id) == Run.question_id)
        .join(answer, col(answer.id) == Run.answer_id)
        .where(Run.thread_id == run.thread_id, Run.seq < run.seq)
    )
    latest = await tx.exec(query.order_by(col(Run.seq).desc()).limit(limit))
    return [(asked.content, answered) for asked, answered in latest][::-1]
