"""Queries about idempotency keys."""

from sqlalchemy import delete, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.idempotency import KEY_LASTS, IdempotencyKey
from models.rows import now


async def by_digest(tx: Tx, digest: str) -> IdempotencyKey | None:
    return await tx.first(select(IdempotencyKey).where(IdempotencyKey.digest == digest))


async def keep_response(tx: Tx, digest: str, response: str) -> None:
    await tx.exec(
        update(IdempotencyKey).where(col(IdempotencyKey.digest) == digest).values(response=response)
    )


async def release(tx: Tx, digest: str) -> None:
    await tx.exec(delete(IdempotencyKey).where(col(IdempotencyKey.digest) == digest))


async def remove_expired(tx: Tx) -> None:
    await tx.exec(delete(IdempotencyKey).where(col(IdempotencyKey.created_at) < now() - KEY_LASTS))
