"""What needs a person in any of an operator's workspaces, and how one of them is doing."""

from datetime import timedelta

from activities.access.scopes import Caller, Scope
from activities.conditions.admin import current_conditions
from activities.workspaces.options import declared
from infra.db import overview, workspaces
from infra.db.metrics import RECENT
from models.access import Role
from models.jobs import Queue
from models.oversight.overview import Activity, Concern, Need, Overview, WorkerView
from models.providers.budgets import month_of, warning_due
from models.rows import now

_DAYS_SHOWN = 14


async def read_overview(caller: Caller) -> Overview:
    tx, manages = caller.tx, caller.operator.manages_deployment
    workers = await overview.workers(tx, RECENT)
    counts = {
        Need.NO_WORKER: not any(worker.queue is Queue.CHAT for worker in workers),
        Need.PAUSED: (await workspaces.deployment(tx)).paused,
        Need.PARKED_UPDATES: manages and await overview.parked_updates(tx),
    }
    concerns = [Concern(need=need, count=count) for need, count in counts.items() if count]
    return Overview(
        concerns=sorted([*concerns, *await _in_workspaces(caller)], key=lambda c: list(Need).index(c.need)),
        conditions=await current_conditions(caller),
        workers=[WorkerView.of(worker) for worker in workers if manages],
    )


async def _in_workspaces(caller: Caller) -> list[Concern]:
    tx, operator_id = caller.tx, caller.operator.id
    budgets = await overview.monthly_budgets(tx, operator_id, month_of(now()))
    found = {
        Need.UNCERTAIN_EFFECTS: await overview.uncertain_effects(tx, operator_id),
        Need.MISSED_SCHEDULES: await overview.missed_schedules(tx, operator_id, now() - timedelta(days=1)),
        Need.BUDGET: [(slug, int(used * 100 / cap)) for slug, cap, used in budgets if warning_due(cap, used)],
    }
    return [Concern(need=need, count=count, workspace=slug) for need in found for slug, count in found[need]]


async def read_activity(scope: Scope) -> Activity:
    tx, workspace_id, moment = scope.tx, scope.workspace.id, now()
    wanted = [moment.date() - timedelta(days=ago) for ago in reversed(range(_DAYS_SHOWN))]
    return Activity(
        lacks=await _lacks(scope),
        queue_seconds=(moment - (await overview.oldest_queued(tx, workspace_id) or moment)).total_seconds(),
        pending=await overview.pending(tx, workspace_id),
        days=await overview.days(tx, workspace_id, wanted),
    )


async def _lacks(scope: Scope) -> list[str]:
    """The names of the activation checks that fail, leaving out the one that calls Telegram."""
    checks = [check for options in declared() for check in options.checks]
    lacking = [check.name for check in checks if await check.lacks(scope.desk, scope.tx, scope.workspace)]
    has_owner = await workspaces.members(scope.tx, scope.workspace.id, Role.OWNER)
    return lacking if has_owner else [*lacking, "owner"]
