"""Admin operations on a workspace's budget, usage and charges."""

from datetime import date
from uuid import UUID

from activities.access.scopes import Scope
from activities.conditions.reports import clear
from activities.providers.budgets import review_budget
from infra.db import spending, tallies
from models.conditions import ConditionKind
from models.effects import Effect, EffectState
from models.failures import Conflict
from models.providers.budgets import month_of
from models.providers.spending import Budget, Charge, ChargeState
from models.providers.views import BudgetChange, BudgetView, ChargeView, UsageView, Verification
from models.resources import Page, Paging
from models.rows import now


async def show_budget(scope: Scope) -> BudgetView:
    return BudgetView.of(await _budget(scope))


async def change_budget(scope: Scope, change: BudgetChange) -> BudgetView:
    await scope.lock_workspace()
    budget = await _budget(scope)
    budget.advance(change.version)
    scope.audit("budget.changed", budget, **change.apply(budget))
    await scope.tx.insert(budget)
    await clear(scope.tx, ConditionKind.BUDGET, scope.workspace.id)
    await review_budget(scope.desk, scope.tx, scope.workspace.id)
    return BudgetView.of(budget)


async def show_usage(scope: Scope, month: date | None = None) -> UsageView:
    tx, month = scope.tx, month or month_of(now())
    charges = spending.in_month(scope.workspace.id, month)
    return UsageView(
        month=month,
        total=await spending.totals(tx, charges),
        by_model=await spending.totals_by(tx, Charge.model, charges),
        by_purpose=await spending.totals_by(tx, Charge.purpose, charges),
        by_day=await spending.totals_by_day(tx, charges),
    )


async def list_charges(
    scope: Scope,
    paging: Paging,
    state: ChargeState | None = None,
    subject_id: UUID | None = None,
    month: date | None = None,
) -> Page[ChargeView]:
    wanted = (
        state is None or Charge.state == state,
        subject_id is None or Charge.subject_id == subject_id,
        month is None or Charge.month == month,
    )
    return (await scope.page(Charge, paging, *wanted)).map(ChargeView.of)


async def verify_charge(scope: Scope, charge_id: UUID, verification: Verification) -> ChargeView:
    """Replaces a held reserve, an estimate or a missing price with what the provider really charged."""
    effect = await scope.tx.lock(Effect, (await scope.get(Charge, charge_id)).effect_id)  # the ledger's order
    charge = await scope.edit(Charge, charge_id, verification.version)
    if charge.state is ChargeState.RESERVED:
        raise Conflict("This call is still running.")
    scope.audit("charge.verified", charge, was=charge.state, before=charge.amount, amount=verification.amount)
    await tallies.take_out(scope.tx, charge.id)
    charge.state, charge.amount = ChargeState.VERIFIED, verification.amount
    if effect and effect.state is EffectState.UNKNOWN:
        effect.state = EffectState.REJECTED  # closed: its answer never came
        effect.settled_at = effect.settled_at or now()
    await review_budget(scope.desk, scope.tx, scope.workspace.id)
    return ChargeView.of(charge)


async def _budget(scope: Scope) -> Budget:
    stored = await spending.budget(scope.tx, scope.workspace.id)
    return stored or Budget(workspace_id=scope.workspace.id, version=0)
