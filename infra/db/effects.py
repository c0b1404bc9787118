"""The ledger's queries. Leases use PostgreSQL's clock, the only one that all workers share."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import func, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx
from models.effects import Effect, EffectCause, EffectState, Intent
from models.rows import new_id, now

LEASE = timedelta(seconds=8)

_RESERVE = (
    insert(Effect)
    .values(lease_until=func.now() + LEASE)
    .on_conflict_do_update(
        index_elements=["key"],
        set_={
            "state": EffectState.RESERVED,
            "attempt": Effect.attempt + 1,
            "lease_until": func.now() + LEASE,
        },
        where=col(Effect.state) == EffectState.RELEASED,
    )
    .returning(Effect)
)


async def reserve(tx: Tx, intent: Intent[Any]) -> Effect | None:
    """None if the key is taken by anything but a released attempt."""
    values = {
        "id": new_id(),
        "created_at": now(),
        "key": intent.key,
        "kind": intent.kind,
        "workspace_id": intent.workspace_id,
        "subject_id": intent.subject_id,
    }
    effect: Effect | None = (await tx.exec(_RESERVE, params=values)).scalar()
    return effect


async def lock_with_lease(tx: Tx, key: str) -> tuple[Effect, bool]:
    """The effect, and whether its lease is still running."""
    query = select(Effect, col(Effect.lease_until) > func.clock_timestamp()).where(Effect.key == key)
    effect, leased = (await tx.exec(query.with_for_update(key_share=True))).one()
    return effect, leased


async def by_keys(tx: Tx, keys: Collection[str]) -> list[Effect]:
    return await tx.all(select(Effect).where(col(Effect.key).in_(keys)))


async def renew(tx: Tx, ids: Collection[UUID]) -> None:
    free = select(Effect.id).where(col(Effect.id).in_(ids)).with_for_update(key_share=True, skip_locked=True)
    await tx.exec(update(Effect).where(col(Effect.id).in_(free)).values(lease_until=func.now() + LEASE))


async def forget(tx: Tx, subject_id: UUID) -> None:
    effects = update(Effect).where(col(Effect.subject_id) == subject_id)
    await tx.exec(effects.values(sealed_result=None, forgotten=True))


async def mark_abandoned(tx: Tx, grace: timedelta) -> None:
    abandoned = update(Effect).where(
        col(Effect.state) == EffectState.RESERVED, col(Effect.lease_until) < func.now() - grace
    )
    await tx.exec(
        abandoned.values(state=EffectState.UNKNOWN, cause=EffectCause.INTERRUPTED, settled_at=now())
    )
