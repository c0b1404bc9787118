"""The ledger's queries. Leases use PostgreSQL's clock, the only one that all workers share."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, exc, func, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.effects import Effect, EffectCause, EffectKind, EffectState, Intent
from models.failures import Refused
from models.rows import now

LEASE = timedelta(seconds=8)

_EFFECTS = table_of(Effect)
_RESERVE = (
    insert(_EFFECTS)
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
    .returning(_EFFECTS.c.id, _EFFECTS.c.attempt)
)
_SETTLE = (
    update(_EFFECTS)
    .where(
        _EFFECTS.c.id == bindparam("effect"),
        _EFFECTS.c.attempt == bindparam("own_attempt"),
        _EFFECTS.c.state == EffectState.RESERVED,
        ~_EFFECTS.c.forgotten,
    )
    .returning(_EFFECTS.c.id)
)
_FORGET = (
    update(_EFFECTS)
    .where(_EFFECTS.c.subject_id == bindparam("subject"))
    .values(sealed_result=None, forgotten=True)
)
_GIVEN = [name for name in Effect.model_fields if name != "lease_until"]
_OUTCOME = ("state", "settled_at", "cause", "result", "sealed_result")


async def reserve(tx: Tx, intent: Intent[Any]) -> Effect | None:
    """A copy of the reserved row. None if the key is taken by anything but a released attempt."""
    effect = Effect(
        key=intent.key, kind=intent.kind, workspace_id=intent.workspace_id, subject_id=intent.subject_id
    )
    try:
        reserved = await tx.run(_RESERVE, **{name: getattr(effect, name) for name in _GIVEN})
    except exc.IntegrityError:  # its workspace was deleted
        raise Refused(EffectCause.FORGOTTEN) from None
    for row in reserved:
        effect.id, effect.attempt = row
        return effect
    return None


async def settle_undisturbed(tx: Tx, copy: Effect) -> bool:
    """Stores the copy's outcome, unless someone has touched the row since it was reserved."""
    outcome = {name: getattr(copy, name) for name in _OUTCOME}
    return bool(await tx.run(_SETTLE, effect=copy.id, own_attempt=copy.attempt, **outcome))


async def lock_with_lease(tx: Tx, key: str) -> tuple[Effect, bool]:
    """The effect, and whether its lease is still running. Raises `Refused` if its workspace was deleted."""
    query = select(Effect, col(Effect.lease_until) > func.clock_timestamp()).where(Effect.key == key)
    for effect, leased in await tx.exec(query.with_for_update(key_share=True)):
        return effect, leased
    raise Refused(EffectCause.FORGOTTEN)


async def by_keys(tx: Tx, keys: Collection[str]) -> list[Effect]:
    return await tx.all(select(Effect).where(col(Effect.key).in_(keys)))


async def has_acted(tx: Tx, subject_id: UUID) -> bool:
    """Whether a call for this subject took effect, or may have. Messages about it do not count."""
    query = select(Effect.id).where(
        Effect.subject_id == subject_id,
        Effect.kind != EffectKind.TELEGRAM_SEND,
        col(Effect.state).not_in([EffectState.RELEASED, EffectState.REJECTED]),
    )
    return await tx.first(query) is not None


async def renew(tx: Tx, ids: Collection[UUID]) -> None:
    free = select(Effect.id).where(col(Effect.id).in_(ids)).with_for_update(key_share=True, skip_locked=True)
    await tx.exec(update(Effect).where(col(Effect.id).in_(free)).values(lease_until=func.now() + LEASE))


async def forget(tx: Tx, subject_id: UUID) -> None:
    await tx.run(_FORGET, subject=subject_id)


async def mark_abandoned(tx: Tx, grace: timedelta) -> None:
    abandoned = update(Effect).where(
        col(Effect.state) == EffectState.RESERVED, col(Effect.lease_until) < func.now() - grace
    )
    await tx.exec(
        abandoned.values(state=EffectState.UNKNOWN, cause=EffectCause.INTERRUPTED, settled_at=now())
    )
