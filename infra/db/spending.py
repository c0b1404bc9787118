"""Queries about charges. Whoever weighs a budget holds its workspace's lock until the commit."""

from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, insert, literal_column, update
from sqlalchemy import select as select_columns
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Role
from models.budgets import BudgetCause, Purse
from models.completions import Usage
from models.effects import Effect, EffectState
from models.spending import Budget, Charge, ChargeState, Totals
from models.workspaces import Member

Condition = ColumnElement[bool]
_OPEN = (ChargeState.RESERVED, ChargeState.UNKNOWN)
_SETTLED = (ChargeState.REPORTED, ChargeState.ESTIMATED, ChargeState.VERIFIED)
_CHARGES = Charge.metadata.tables["charges"]
_MEMBER = select(Member.id).where(Member.workspace_id == bindparam("of"), Member.user_id == bindparam("user"))
_RESERVE = insert(_CHARGES).values(member_id=_MEMBER.scalar_subquery())
_SETTLE = (
    update(_CHARGES)
    .where(_CHARGES.c.effect_id == bindparam("effect"), _CHARGES.c.state != ChargeState.VERIFIED)
    .values(version=_CHARGES.c.version + 1)
)


def _sum(*states: ChargeState) -> ColumnElement[Decimal]:
    return func.coalesce(func.sum(col(Charge.amount)).filter(col(Charge.state).in_(states)), Decimal(0))


_TOTALS: dict[str, ColumnElement[Any]] = {
    "calls": func.count(),
    "input_tokens": func.coalesce(func.sum(Charge.input_tokens), 0),
    "cached_tokens": func.coalesce(func.sum(Charge.cached_tokens), 0),
    "output_tokens": func.coalesce(func.sum(Charge.output_tokens), 0),
    "spent": _sum(*_SETTLED),
    "estimated": _sum(ChargeState.ESTIMATED),
    "in_flight": _sum(ChargeState.RESERVED),
    "held": _sum(ChargeState.UNKNOWN),
    "unknown_calls": func.count().filter(col(Charge.state) == ChargeState.UNKNOWN),
    "unpriced_calls": func.count().filter(col(Charge.amount).is_(None)),
}


def in_month(workspace_id: UUID, month: date) -> Condition:
    return (col(Charge.workspace_id) == workspace_id) & (col(Charge.month) == month)


def of_schedule(workspace_id: UUID, month: date, schedule_id: UUID) -> Condition:
    return in_month(workspace_id, month) & (col(Charge.schedule_id) == schedule_id)


def of_member(workspace_id: UUID, month: date, member_id: UUID) -> Condition:
    return in_month(workspace_id, month) & (col(Charge.member_id) == member_id)


def of_subject(subject_id: UUID) -> Condition:
    return col(Charge.subject_id) == subject_id


async def lock(tx: Tx, workspace_id: UUID) -> None:
    await tx.exec(select(func.pg_advisory_xact_lock(func.hashtextextended(f"budget {workspace_id}", 0))))


async def purse(tx: Tx, cause: BudgetCause, limit: Decimal, charges: Condition) -> Purse:
    query = select(_sum(*_SETTLED, ChargeState.UNKNOWN), _sum(ChargeState.RESERVED)).where(charges)
    return Purse(cause, limit, *(await tx.exec(query)).one())


async def totals(tx: Tx, charges: Condition) -> Totals:
    found = await (await tx.connection()).execute(select_columns(*_TOTALS.values()).where(charges))
    return Totals(**dict(zip(_TOTALS, found.one(), strict=True)))


async def totals_by(tx: Tx, group: Any, charges: Condition) -> dict[str, Totals]:
    query = select_columns(group, *_TOTALS.values()).where(charges).group_by(group).order_by(group)
    found = await (await tx.connection()).execute(query)
    return {str(name): Totals(**dict(zip(_TOTALS, sums, strict=True))) for name, *sums in found}


async def totals_by_day(tx: Tx, charges: Condition) -> dict[str, Totals]:
    return await totals_by(tx, func.date(func.timezone(literal_column("'UTC'"), Charge.created_at)), charges)


async def reserve(tx: Tx, charge: Charge, user_id: int) -> None:
    values = {name: getattr(charge, name) for name in Charge.model_fields if name != "member_id"}
    await tx.exec(_RESERVE, params=values | {"of": charge.workspace_id, "user": user_id})


async def settle(tx: Tx, effect_id: UUID, state: ChargeState, amount: Decimal | None, usage: Usage) -> None:
    tokens = usage.model_dump(exclude={"cache_write_tokens"})
    await tx.exec(_SETTLE, params={"effect": effect_id, "state": state, "amount": amount, **tokens})


async def hold(tx: Tx, effect_id: UUID) -> None:
    await tx.exec(_SETTLE, params={"effect": effect_id, "state": ChargeState.UNKNOWN})


async def release(tx: Tx, effect_id: UUID) -> None:
    await tx.exec(delete(Charge).where(col(Charge.effect_id) == effect_id, col(Charge.state).in_(_OPEN)))


async def hold_abandoned(tx: Tx) -> list[UUID]:
    """Holds the charges whose effect became unknown without them, and returns their workspaces."""
    in_flight = exists().where(col(Effect.id) == Charge.effect_id, col(Effect.state) == EffectState.RESERVED)
    abandoned = update(Charge).where(col(Charge.state) == ChargeState.RESERVED, ~in_flight)
    held = abandoned.values(state=ChargeState.UNKNOWN, version=Charge.version + 1)
    return list(set((await tx.exec(held.returning(col(Charge.workspace_id)))).scalars()))


async def unpin(tx: Tx, subject_id: UUID) -> None:
    """The subject's next call takes the selection and prices of that moment."""
    await tx.exec(update(Charge).where(of_subject(subject_id)).values(pins=False))


async def budget(tx: Tx, workspace_id: UUID) -> Budget | None:
    return await tx.first(select(Budget).where(Budget.workspace_id == workspace_id))


async def owners(tx: Tx, workspace_id: UUID) -> list[int]:
    return await tx.all(
        select(Member.user_id).where(Member.workspace_id == workspace_id, Member.role == Role.OWNER)
    )
