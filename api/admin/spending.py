"""The models that a workspace uses, its budget, and what it has spent."""

from datetime import date
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from activities.providers import budget_admin, model_admin
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.providers.budgets import month_of
from models.providers.spending import ChargeState
from models.providers.tables import Purpose
from models.providers.views import (
    BudgetChange,
    BudgetView,
    ChargeView,
    SelectionChange,
    SelectionView,
    UsageView,
    Verification,
)
from models.resources import Page
from models.rows import now

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["spending"])
Month = Annotated[
    str | None, Query(pattern=r"^2[0-9]{3}-(0[1-9]|1[0-2])$", description="Like 2026-12, in UTC.")
]


def first_day(month: Month) -> date:
    """Of this month, unless another is named."""
    return date.fromisoformat(f"{month}-01") if month else month_of(now())


@router.get("/models")
async def list_selections(scope: InWorkspace, paging: Paged) -> Page[SelectionView]:
    return await model_admin.list_selections(scope, paging)


@router.get("/models/{purpose}")
async def show_selection(scope: InWorkspace, purpose: Purpose) -> SelectionView:
    return await model_admin.show_selection(scope, purpose)


@router.put("/models/{purpose}")
async def select_model(scope: InWorkspace, purpose: Purpose, change: SelectionChange) -> SelectionView:
    return await model_admin.select_model(scope, purpose, change)


@router.delete("/models/{purpose}", status_code=204)
async def deselect_model(scope: InWorkspace, purpose: Purpose, version: ReadVersion) -> None:
    await model_admin.deselect_model(scope, purpose, version)


@router.get("/budget")
async def show_budget(scope: InWorkspace) -> BudgetView:
    return await budget_admin.show_budget(scope)


@router.put("/budget")
async def change_budget(scope: InWorkspace, change: BudgetChange) -> BudgetView:
    return await budget_admin.change_budget(scope, change)


@router.get("/usage")
async def show_usage(scope: InWorkspace, month: Month = None) -> UsageView:
    return await budget_admin.show_usage(scope, first_day(month))


@router.get("/charges")
async def list_charges(
    scope: InWorkspace,
    paging: Paged,
    state: ChargeState | None = None,
    subject_id: UUID | None = None,
    month: Month = None,
) -> Page[ChargeView]:
    return await budget_admin.list_charges(
        scope, paging, state, subject_id, first_day(month) if month else None
    )


@router.post("/charges/{charge_id}/verify")
async def verify_charge(scope: InWorkspace, charge_id: UUID, verification: Verification) -> ChargeView:
    return await budget_admin.verify_charge(scope, charge_id, verification)
