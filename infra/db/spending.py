"""Queries about charges. A budget check holds its workspace's lock until the commit."""

from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Subquery, and_, bindparam, delete, exists, func, insert, update
from sqlalchemy import select as select_columns
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from infra.db.tallies import LINES, as_lines
from models.access import Role
from models.effects import Effect, EffectState
from models.providers.budgets import BudgetBalance, BudgetCause
from models.providers.completions import Usage
from models.providers.spending import SETTLED, Budget, Charge, ChargeState, Totals
from models.providers.tables import Purpose
from models.workspaces.tables import Member

_OPEN = (ChargeState.RESERVED, ChargeState.UNKNOWN)
_CHARGES = table_of(Charge)
_EACH = as_lines(_CHARGES, "schedule_id", "member_id", "subject_id").subquery("lines")
_MEMBER = select(Member.id).where(Member.workspace_id == bindparam("of"), Member.user_id == bindparam("user"))
_RESERVE = insert(_CHARGES).values(member_id=_MEMBER.scalar_subquery())
_SETTLE = (
    update(_CHARGES)
    .where(_CHARGES.c.effect_id == bindparam("effect"), _CHARGES.c.state != ChargeState.VERIFIED)
    .where(~_CHARGES.c.tallied)
    .values(version=_CHARGES.c.version + 1)
)


class Condition(NamedTuple):
    """A set of charges. A whole workspace's are summed from the tallies, and any others row by row."""

    lines: Subquery
    where: ColumnElement[bool]


def _sum(lines: Subquery, name: str, *states: ChargeState) -> ColumnElement[Any]:
    total = func.sum(lines.c[name])
    return func.coalesce(total.filter(lines.c.state.in_(states)) if states else total, 0)


@cache
def _totals(lines: Subquery) -> dict[str, ColumnElement[Any]]:
    counted = ("calls", "unpriced_calls", "input_tokens", "cached_tokens", "output_tokens")
    return {name: _sum(lines, name) for name in counted} | {
        "spent": _sum(lines, "amount", *SETTLED),
        "estimated": _sum(lines, "amount", ChargeState.ESTIMATED),
        "in_flight": _sum(lines, "amount", ChargeState.RESERVED),
        "held": _sum(lines, "amount", ChargeState.UNKNOWN),
        "unknown_calls": _sum(lines, "calls", ChargeState.UNKNOWN),
    }


def _having(lines: Subquery, **values: object) -> Condition:
    return Condition(lines, and_(*(lines.c[name] == value for name, value in values.items())))


def in_month(workspace_id: UUID, month: date) -> Condition:
    return _having(LINES, workspace_id=workspace_id, month=month)


def since(workspace_id: UUID, day: date) -> Condition:
    return Condition(LINES, (LINES.c.workspace_id == workspace_id) & (LINES.c.day >= day))


def of_schedule(workspace_id: UUID, month: date, schedule_id: UUID) -> Condition:
    return _having(_EACH, workspace_id=workspace_id, month=month, schedule_id=schedule_id)


def of_member(workspace_id: UUID, month: date, member_id: UUID) -> Condition:
    return _having(_EACH, workspace_id=workspace_id, month=month, member_id=member_id)


def of_subject(subject_id: UUID) -> Condition:
    return _having(_EACH, subject_id=subject_id)


async def lock(tx: Tx, workspace_id: UUID) -> None:
    await tx.exec(select(func.pg_advisory_xact_lock(func.hashtextextended(f"budget {workspace_id}", 0))))


async def budget_balance(tx: Tx, cause: BudgetCause, limit: Decimal, charges: Condition) -> BudgetBalance:
    sums = _totals(charges.lines)
    query = select(sums["spent"], sums["held"], sums["in_flight"]).where(charges.where)
    spent, held, in_flight = (await tx.exec(query)).one()
    return BudgetBalance(cause, limit, spent + held, in_flight)


async def totals(tx: Tx, charges: Condition) -> Totals:
    sums = _totals(charges.lines)
    found = await (await tx.connection()).execute(select_columns(*sums.values()).where(charges.where))
    return Totals(**dict(zip(sums, found.one(), strict=True)))


async def totals_by(tx: Tx, column: Any, charges: Condition) -> dict[str, Totals]:
    sums, group = _totals(charges.lines), charges.lines.c[column.key]
    query = select_columns(group, *sums.values()).where(charges.where).group_by(group).order_by(group)
    found = await (await tx.connection()).execute(query)
    return {str(name): Totals(**dict(zip(sums, values, strict=True))) for name, *values in found}


async def totals_by_day(tx: Tx, charges: Condition) -> dict[str, Totals]:
    return await totals_by(tx, charges.lines.c.day, charges)


async def reserve(tx: Tx, charge: Charge, user_id: int) -> None:
    values = {name: getattr(charge, name) for name in Charge.model_fields if name != "member_id"}
    await tx.run(_RESERVE, **values, of=charge.workspace_id, user=user_id)


async def settle(tx: Tx, effect_id: UUID, state: ChargeState, amount: Decimal | None, usage: Usage) -> None:
    tokens = usage.model_dump(exclude={"cache_write_tokens"})
    await tx.run(_SETTLE, effect=effect_id, state=state, amount=amount, **tokens)


async def hold(tx: Tx, effect_id: UUID) -> None:
    await tx.run(_SETTLE, effect=effect_id, state=ChargeState.UNKNOWN)


async def release(tx: Tx, effect_id: UUID) -> None:
    await tx.exec(delete(Charge).where(col(Charge.effect_id) == effect_id, col(Charge.state).in_(_OPEN)))


async def hold_abandoned(tx: Tx) -> list[UUID]:
    """Holds the charges whose effect became unknown without them, and returns their workspaces."""
    in_flight = exists().where(col(Effect.id) == Charge.effect_id, col(Effect.state) == EffectState.RESERVED)
    abandoned = update(Charge).where(col(Charge.state) == ChargeState.RESERVED, ~in_flight)
    held = abandoned.values(state=ChargeState.UNKNOWN, version=Charge.version + 1)
    return list(set((await tx.exec(held.returning(col(Charge.workspace_id)))).scalars()))


async def fallback_models(tx: Tx, subject_id: UUID) -> list[str]:
    fallbacks = col(Charge.purpose).in_([purpose for purpose in Purpose if purpose.is_fallback])
    query = select(Charge.model).where(Charge.subject_id == subject_id, fallbacks)
    return sorted(await tx.all(query.distinct()))


async def unpin(tx: Tx, subject_id: UUID) -> None:
    """The subject's next call takes the selection and prices of that moment."""
    await tx.exec(update(Charge).where(col(Charge.subject_id) == subject_id).values(pins=False))


async def budget(tx: Tx, workspace_id: UUID) -> Budget | None:
    return await tx.first(select(Budget).where(Budget.workspace_id == workspace_id))


async def owners(tx: Tx, workspace_id: UUID) -> list[int]:
    return await tx.all(
        select(Member.user_id).where(Member.workspace_id == workspace_id, Member.role == Role.OWNER)
    )
