"""Finds the answered requests whose conversation has gone quiet, and gives each to exactly one batch."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import exists, func, text, tuple_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from infra.db.database import Tx
from infra.db.threads import ROUNDS, as_rounds
from models.chat.runs import UNBATCHED, Round, Run
from models.memory.tables import Batch

_MOST_ROUNDS = 40
_MOST_BATCHES = 20

_open = aliased(Run)
_PLACE = col(Run.workspace_id), col(Run.user_id), col(Run.chat_id), col(Run.topic_id)
_BUSY = exists().where(
    col(_open.ended_at).is_(None),
    col(_open.chat_id) == Run.chat_id,
    col(_open.topic_id) == Run.topic_id,
    col(_open.user_id) == Run.user_id,
)


async def quiet_since(tx: Tx, moment: datetime) -> list[Batch]:
    """New, unsaved batches for the conversations that have been quiet since this moment.

    They are grouped by person and topic, because someone who never uses reply starts a thread with each
    message.
    """
    query = select(*_PLACE).where(text(UNBATCHED), ~_BUSY).group_by(*_PLACE)
    found = await tx.exec(query.having(func.max(Run.ended_at) < moment).limit(_MOST_BATCHES))
    return [Batch(workspace_id=w, user_id=u, chat_id=c, topic_id=t) for w, u, c, t in found]


async def claim(tx: Tx, batch: Batch) -> bool:
    """False if another worker has taken them."""
    place = tuple_(*_PLACE) == (batch.workspace_id, batch.user_id, batch.chat_id, batch.topic_id)
    free = select(Run.id).where(text(UNBATCHED), place).order_by(col(Run.seq)).limit(_MOST_ROUNDS)
    ids = await tx.all(free.with_for_update(key_share=True, skip_locked=True))
    await tx.exec(update(Run).where(col(Run.id).in_(ids)).values(batch_id=batch.id))
    batch.run_ids = tuple(ids)
    return bool(ids)


async def rounds_of(tx: Tx, run_ids: tuple[UUID, ...]) -> list[Round]:
    """The rounds of these runs, without scheduled ones, which hold nothing that a person said."""
    query = ROUNDS.where(col(Run.id).in_(run_ids), ~col(Run.final_only))
    return as_rounds(await tx.exec(query.order_by(col(Run.seq))))
