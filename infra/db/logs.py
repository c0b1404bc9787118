"""The stored log's queries."""

from collections.abc import Sequence

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.observability.logs import KEPT_FOR, MOST_KEPT, LogEntry
from models.rows import now


async def add(tx: Tx, entries: Sequence[LogEntry]) -> None:
    connection = await tx.connection()
    await connection.execute(insert(table_of(LogEntry)), [entry.model_dump() for entry in entries])


async def trim(tx: Tx) -> None:
    surplus = select(LogEntry.id).order_by(col(LogEntry.id).desc()).offset(MOST_KEPT).limit(1)
    is_surplus = col(LogEntry.id) <= surplus.correlate(None).scalar_subquery()
    await tx.exec(
        delete(table_of(LogEntry)).where(is_surplus | (col(LogEntry.created_at) < now() - KEPT_FOR))
    )
