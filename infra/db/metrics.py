"""Queries for the deployment's metrics. Each reads only open or recent rows."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, SupportsFloat

from sqlalchemy import Boolean, ColumnElement, extract, func, literal_column, text
from sqlalchemy.dialects.postgresql import array
from sqlmodel import col, select

from infra.db.database import Tx
from infra.db.paging import first_id_at
from infra.db.tallies import LINES
from models.chat.runs import Run, RunState
from models.delivery.tables import Delivery, DeliveryState
from models.effects import Effect, EffectState
from models.jobs import Queue, WorkerHeartbeat
from models.providers.budgets import month_of
from models.providers.spending import ChargeState
from models.rows import Row, now
from models.telegram.inbox import Update, UpdateState

RECENT = timedelta(seconds=20)  # for a worker's heartbeat, which comes every five
WINDOW = timedelta(minutes=15)
QUANTILES = (0.5, 0.95, 0.99)


class Backlog(NamedTuple):
    size: int
    oldest: datetime | None


async def backlogs(tx: Tx) -> dict[str, Backlog]:
    is_open = col(Run.ended_at).is_(None)
    unsent = literal_column("deliveries.state <> 'sent'", Boolean)  # as the partial index spells it
    queues: dict[str, tuple[type[Row], list[ColumnElement[bool]]]] = {
        "waiting_requests": (Run, [is_open, col(Run.state) == RunState.QUEUED]),
        "running_requests": (Run, [is_open, col(Run.state) == RunState.RUNNING]),
        "unsent_messages": (Delivery, [unsent, col(Delivery.state) == DeliveryState.PENDING]),
        "parked_updates": (Update, [col(Update.state) == UpdateState.PARKED]),
    }
    return {
        name: Backlog(*(await tx.exec(select(func.count(), func.min(table.created_at)).where(*where))).one())
        for name, (table, where) in queues.items()
    }


async def latencies(tx: Tx) -> Sequence[float]:
    """Quantiles of the seconds from question to answer. Empty if nothing was answered recently."""
    seconds = extract("epoch", col(Run.ended_at) - col(Run.created_at))
    quantiles = select(func.percentile_cont(array(QUANTILES)).within_group(seconds))
    return await tx.first(quantiles.where(_is_recent(Run), Run.state == RunState.ANSWERED)) or ()


async def requests(tx: Tx) -> dict[str, float]:
    counts = select(Run.state, func.count()).where(_is_recent(Run)).group_by(col(Run.state))
    return _by(RunState, await tx.exec(counts))


async def effects(tx: Tx) -> dict[str, float]:
    """The number of effects in each state: all open ones, and recent ones in the other states."""
    counts = select(Effect.state, func.count()).group_by(col(Effect.state))
    recent = await tx.exec(counts.where(_is_recent(Effect)))
    unsettled = await tx.exec(counts.where(text("effects.state IN ('reserved', 'unknown')")))
    return _by(EffectState, [*recent, *unsettled])


async def spend_this_month(tx: Tx) -> dict[str, float]:
    sums = select(LINES.c.state, func.sum(LINES.c.amount)).group_by(LINES.c.state)
    found = await tx.exec(sums.where(LINES.c.month == month_of(now())))
    return _by(ChargeState, found)


async def workers(tx: Tx) -> dict[str, float]:
    counts = select(WorkerHeartbeat.queue, func.count()).group_by(col(WorkerHeartbeat.queue))
    found = await tx.exec(counts.where(col(WorkerHeartbeat.seen_at) > func.now() - RECENT))
    return _by(Queue, found)


def _by(states: Iterable[str], found: Iterable[tuple[str, SupportsFloat | None]]) -> dict[str, float]:
    """The figures by state, with 0 for a missing one, so that an alert never meets a missing series."""
    return dict.fromkeys(states, 0.0) | {state: float(figure or 0) for state, figure in found}


def _is_recent(table: type[Row]) -> ColumnElement[bool]:
    return col(table.id) >= first_id_at(now() - WINDOW)
