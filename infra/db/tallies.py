"""Settled charges, summed by day. A charge is in its day's tally or is read itself, never both."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    DateTime,
    FromClause,
    Select,
    Update,
    case,
    cast,
    func,
    literal_column,
    select,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from infra.db.database import Tx, table_of
from models.providers.spending import SETTLED, Charge, Tally
from models.rows import now

BATCH = 2000
_SETTLES_WITHIN = timedelta(hours=1)  # a result that comes late still finds its charge untallied
_CHARGES, _TALLIES = table_of(Charge), table_of(Tally)
_KEYS = ("workspace_id", "month", "day", "model", "purpose", "state")
_SUMS = ("calls", "unpriced_calls", "amount", "input_tokens", "cached_tokens", "output_tokens")


def as_lines(charges: FromClause, *more: str) -> Select[tuple[object, ...]]:
    """Each charge in the shape of a tally."""
    derived: dict[str, ColumnElement[object]] = {
        "day": func.date(func.timezone(literal_column("'UTC'"), charges.c.created_at)),
        "calls": literal_column("1"),
        "unpriced_calls": case((charges.c.amount.is_(None), literal_column("1")), else_=literal_column("0")),
    }
    names = (*_KEYS, *_SUMS, *more)
    return select(*(derived[name].label(name) if name in derived else charges.c[name] for name in names))


LINES = union_all(
    select(*_TALLIES.c[*_KEYS, *_SUMS]), as_lines(_CHARGES).where(~_CHARGES.c.tallied)
).subquery("lines")


async def add_settled(tx: Tx) -> bool:
    """Adds one batch of settled charges to the daily tallies. Returns whether there were any."""
    is_due = _CHARGES.c.state.in_(SETTLED) & (_CHARGES.c.created_at < now() - _SETTLES_WITHIN)
    batch = select(_CHARGES.c.id).where(~_CHARGES.c.tallied, is_due).limit(BATCH).correlate(None)
    batch = batch.order_by(_CHARGES.c.workspace_id, _CHARGES.c.id).with_for_update(skip_locked=True)
    return await _move(tx, update(_CHARGES).where(_CHARGES.c.id.in_(batch)).values(tallied=True), 1)


async def take_out(tx: Tx, charge_id: UUID) -> None:
    """Subtracts a charge from its daily tally before it is corrected. The next batch adds it again."""
    tallied = update(_CHARGES).where(_CHARGES.c.id == charge_id, _CHARGES.c.tallied)
    await _move(tx, tallied.values(tallied=False), -1)


async def _move(tx: Tx, marking: Update, sign: int) -> bool:
    return await add(tx, marking.returning(_CHARGES).cte("moved"), sign)


async def add(tx: Tx, charges: FromClause, sign: int = 1) -> bool:
    lines = as_lines(charges).subquery()
    keys = list(lines.c[_KEYS])
    # Its age counts from the end of its day, so that it outlasts its charges.
    day_end = func.timezone("UTC", cast(lines.c.day + literal_column("1"), DateTime))
    sums = [func.coalesce(func.sum(lines.c[name]), 0) * sign for name in _SUMS]
    summed = select(func.gen_random_uuid(), day_end, *keys, *sums).group_by(*keys).order_by(*keys)
    adding = insert(_TALLIES).from_select(["id", "created_at", *_KEYS, *_SUMS], summed)
    added = {name: _TALLIES.c[name] + adding.excluded[name] for name in _SUMS}
    return bool((await tx.exec(adding.on_conflict_do_update(index_elements=_KEYS, set_=added))).rowcount)
