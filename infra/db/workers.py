"""Queries about workers' heartbeats."""

from datetime import timedelta

from sqlalchemy import delete, func
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx
from models.jobs import Queue, WorkerHeartbeat

_FORGOTTEN_AFTER = timedelta(hours=1)


async def report(tx: Tx, process: str, queue: Queue) -> None:
    sighting = insert(WorkerHeartbeat).values(process=process, queue=queue, seen_at=func.now())
    await tx.exec(
        sighting.on_conflict_do_update(index_elements=["process", "queue"], set_={"seen_at": func.now()})
    )
    await tx.exec(delete(WorkerHeartbeat).where(col(WorkerHeartbeat.seen_at) < func.now() - _FORGOTTEN_AFTER))


async def any_seen(tx: Tx, queue: Queue, *, within: timedelta) -> bool:
    recent = col(WorkerHeartbeat.seen_at) > func.now() - within
    return await tx.first(select(WorkerHeartbeat).where(WorkerHeartbeat.queue == queue, recent)) is not None
