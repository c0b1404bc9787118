"""Queries about the installation's work as a whole."""

from sqlmodel import col, select

from infra.db.database import Tx
from models.chat.runs import Run, RunState
from models.delivery.tables import Delivery, DeliveryState


async def is_quiet(tx: Tx) -> bool:
    """Whether every request has ended and all that was said has left."""
    running = await tx.first(select(Run.id).where(col(Run.ended_at).is_(None)))
    return not (running or await tx.first(select(Delivery.id).where(Delivery.state == DeliveryState.PENDING)))


async def has_failed_runs(tx: Tx) -> bool:
    return await tx.first(select(Run.id).where(Run.state == RunState.FAILED)) is not None


async def sent_to(tx: Tx, chat_id: int) -> list[Delivery]:
    """The deliveries sent to a chat, in order, without edits."""
    wanted = (
        Delivery.chat_id == chat_id,
        Delivery.state == DeliveryState.SENT,
        col(Delivery.revises).is_(None),
    )
    return list(await tx.all(select(Delivery).where(*wanted).order_by(col(Delivery.seq))))
