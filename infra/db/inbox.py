"""The inbox's queries."""

from datetime import datetime

from sqlalchemy import delete
from sqlmodel import col

from infra.db.database import Tx
from models.inbox import Update, UpdateState


async def remove_handled(tx: Tx, before: datetime) -> None:
    await tx.exec(
        delete(Update).where(col(Update.state) == UpdateState.HANDLED, col(Update.created_at) < before)
    )
