"""Queries for the overview. Each reads a range of an index, so old rows do not slow it."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

from sqlalchemy import func, text
from sqlmodel import col, select

from infra.db import spending
from infra.db.database import Tx
from infra.db.paging import first_id_of
from infra.db.tallies import LINES
from models.automations.tables import Occurrence, OccurrenceState
from models.chat.runs import Run, RunState
from models.effects import Effect, EffectState
from models.jobs import Job, WorkerHeartbeat
from models.operators.tables import WorkspaceGrant
from models.oversight.overview import Day, Pending
from models.providers.spending import Budget
from models.telegram.inbox import Update, UpdateState
from models.workspaces.tables import Workspace

_DAYS = text("""
    SELECT
        (SELECT count(*) FROM runs WHERE workspace_id = :workspace AND id >= low AND id < high),
        (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FROM (
            SELECT extract(epoch FROM ended_at - created_at) AS seconds FROM runs
            WHERE workspace_id = :workspace AND state = 'answered' AND id >= low AND id < high
            ORDER BY id DESC LIMIT 200
        ) AS latest)
    FROM unnest(CAST(:lows AS uuid[]), CAST(:highs AS uuid[])) AS day (low, high)
    ORDER BY low
""")


async def days(tx: Tx, workspace_id: UUID, wanted: Sequence[date]) -> list[Day]:
    lows, highs = ([first_id_of(day + timedelta(days=later)) for day in wanted] for later in (0, 1))
    values = {"workspace": workspace_id, "lows": lows, "highs": highs}
    found = await (await tx.connection()).execute(_DAYS, values)
    charged = await spending.totals_by_day(tx, spending.since(workspace_id, wanted[0]))
    spent = {day: totals.spent for day, totals in charged.items()}
    unpriced = {day: totals.unpriced_calls for day, totals in charged.items()}
    return [
        Day(
            day=day,
            requests=requests,
            seconds=seconds,
            spent=spent.get(str(day), Decimal(0)),
            unpriced_calls=unpriced.get(str(day), 0),
        )
        for day, (requests, seconds) in zip(wanted, found, strict=True)
    ]


async def oldest_queued(tx: Tx, workspace_id: UUID) -> datetime | None:
    queued = select(Run.created_at).where(Run.workspace_id == workspace_id, Run.state == RunState.QUEUED)
    return await tx.first(queued.where(col(Run.ended_at).is_(None)).order_by(col(Run.created_at)))


async def pending(tx: Tx, workspace_id: UUID) -> list[Pending]:
    jobs = select(Job.workflow, func.count()).where(Job.workspace_id == workspace_id)
    found = await tx.exec(jobs.group_by(Job.workflow).order_by(Job.workflow))
    return [Pending(workflow=workflow, count=count) for workflow, count in found]


async def uncertain_effects(tx: Tx, operator_id: UUID) -> list[tuple[str, int]]:
    """The number of unknown effects by workspace slug, for the operator's workspaces that have any."""
    query = select(Workspace.slug, func.count()).select_from(Workspace).join(WorkspaceGrant).join(Effect)
    wanted = (WorkspaceGrant.operator_id == operator_id, Effect.state == EffectState.UNKNOWN)
    return list(await tx.exec(query.where(*wanted).group_by(Workspace.slug)))


async def missed_schedules(tx: Tx, operator_id: UUID, since: datetime) -> list[tuple[str, int]]:
    query = select(Workspace.slug, func.count()).select_from(Workspace).join(WorkspaceGrant).join(Occurrence)
    missed = (col(Occurrence.ended_at) > since, Occurrence.state == OccurrenceState.MISSED)
    return list(
        await tx.exec(
            query.where(WorkspaceGrant.operator_id == operator_id, *missed).group_by(Workspace.slug)
        )
    )


async def monthly_budgets(tx: Tx, operator_id: UUID, month: date) -> list[tuple[str, Decimal, Decimal]]:
    """The slug, the limit and what counts against it."""
    used = select(func.coalesce(func.sum(LINES.c.amount), Decimal(0)))
    used = used.where(LINES.c.workspace_id == Workspace.id, LINES.c.month == month)
    query = select(Workspace.slug, col(Budget.per_month), used.scalar_subquery()).select_from(Workspace)
    query = query.join(WorkspaceGrant).join(Budget).where(WorkspaceGrant.operator_id == operator_id)
    found = await tx.exec(query.where(col(Budget.per_month) > 0))
    return [(slug, limit, spent) for slug, limit, spent in found if limit and spent]


async def parked_updates(tx: Tx) -> int:
    return (await tx.exec(select(func.count()).where(Update.state == UpdateState.PARKED))).one()


async def workers(tx: Tx, within: timedelta) -> list[WorkerHeartbeat]:
    recent = select(WorkerHeartbeat).where(col(WorkerHeartbeat.seen_at) > func.now() - within)
    return await tx.all(recent.order_by(WorkerHeartbeat.process, WorkerHeartbeat.queue))
