"""The balances that the budget check reads, and the warnings that a workspace's owners get once each."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

from activities.conditions.reports import report
from activities.desk import Desk
from infra.db import spending
from infra.db.database import Tx
from models.access import Actor
from models.conditions import ConditionKind
from models.providers.budgets import BudgetBalance, BudgetCause, month_of, warning_due
from models.providers.prices import dollars
from models.providers.spending import Allotment, Budget
from models.rows import now
from models.telegram.types import Address
from models.text.markdown import literal
from models.workspaces.tables import Workspace


@dataclass(frozen=True)
class Limits:
    """The budgets over one subject in one month."""

    workspace_id: UUID
    month: date
    budget: Budget | None
    allotment: Allotment | None = None

    async def purses(self, tx: Tx, subject_id: UUID | None = None) -> list[BudgetBalance]:
        """The balance of each finite budget, locked until the commit. With no subject, only monthly ones."""
        limits: list[tuple[BudgetCause, Decimal | None, spending.Condition]] = []
        if self.budget:
            charges = spending.in_month(self.workspace_id, self.month)
            limits.append((BudgetCause.MONTH, self.budget.per_month, charges))
        if self.allotment:
            charges = spending.of_schedule(self.workspace_id, self.month, self.allotment.schedule_id)
            limits.append((BudgetCause.SCHEDULE, self.allotment.per_month, charges))
        if subject_id:
            per_run = [row.per_run for row in (self.budget, self.allotment) if row is not None]
            limits += [(BudgetCause.RUN, limit, spending.of_subject(subject_id)) for limit in per_run]
        finite = [(cause, limit, charges) for cause, limit, charges in limits if limit is not None]
        if finite:
            await spending.lock(tx, self.workspace_id)
        return [await spending.budget_balance(tx, *each) for each in finite]

    async def warn(self, desk: Desk, tx: Tx, refused: str | None = None) -> None:
        """Warns the owners of each budget that has reached a threshold.

        Calls are shortened to fit what is left, so a budget counts as full when it first refuses one.
        """
        for purse in await self.purses(tx):
            percent = warning_due(purse.limit, purse.committed)
            if purse.cause == refused:
                await self._tell_owners(desk, tx, purse, 100 if percent else 0)
            elif percent:
                await self._tell_owners(desk, tx, purse, percent)

    async def report_refusal(self, desk: Desk, tx: Tx, cause: str, model: str, subject_id: UUID) -> None:
        """Opens a condition if the workspace's own budget would refuse other requests too."""
        per_month, per_run = (self.budget.per_month, self.budget.per_run) if self.budget else (None, None)
        if cause == BudgetCause.MONTH and per_month:
            detail = f"Too little is left of the month's {dollars(per_month)}."
        elif cause == BudgetCause.FREE_ONLY and 0 in (per_month, per_run):
            detail = f"A budget of zero allows only free models, and {model} is not one."
        elif cause == BudgetCause.NO_PRICE and (per_month, per_run) != (None, None):
            detail = f"The model {model} has no known price."
        elif cause == BudgetCause.RUN and per_run and self.allotment is None:
            if (await spending.totals(tx, spending.of_subject(subject_id))).calls:
                return
            detail = f"{dollars(per_run)} for one request does not cover its first call."
        else:
            return
        next_month = datetime.combine((self.month + timedelta(days=31)).replace(day=1), time(), UTC)
        place = self.workspace_id
        await report(
            desk, tx, ConditionKind.BUDGET, place, workspace_id=place, detail=detail, until=next_month
        )

    async def _tell_owners(self, desk: Desk, tx: Tx, purse: BudgetBalance, percent: int) -> None:
        name = f"**{literal((await tx.get_one(Workspace, self.workspace_id)).name)}**"
        scope = self.workspace_id
        if self.allotment and purse.cause is BudgetCause.SCHEDULE:
            name, scope = f"A schedule of {name}", self.allotment.schedule_id
        used = f"{dollars(purse.committed)} of {dollars(purse.limit)}"
        text = {
            0: f"{name} had a request refused as too dear for the month's budget: {used} is used.",
            100: f"{name} has reached 100% of its budget for the month, or too near it for a request: "
            f"{used}. "
            "Paid models are off until the budget is raised or the month ends.",
        }.get(percent, f"{name} has used {percent}% of its budget for the month: {used}.")
        for user_id in await spending.owners(tx, self.workspace_id):
            owner = Actor(workspace_id=self.workspace_id, user_id=user_id, address=Address(chat_id=user_id))
            key = f"budget:{scope}:{self.month}:{purse.limit:.9f}:{percent}:{user_id}"
            await desk.outbox.post(tx, key, owner, text)


async def review_budget(desk: Desk, tx: Tx, workspace_id: UUID) -> None:
    """Sends any budget warning that is due after a budget or a charge changes outside a call."""
    await Limits(workspace_id, month_of(now()), await spending.budget(tx, workspace_id)).warn(desk, tx)


async def hold_abandoned(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        affected = await spending.hold_abandoned(tx)
    for workspace_id in affected:
        async with desk.db.transaction() as tx:
            await review_budget(desk, tx, workspace_id)
