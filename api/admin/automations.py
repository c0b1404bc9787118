"""A workspace's schedules and subscriptions, and what became of each time that they were due."""

from uuid import UUID

from fastapi import APIRouter

from activities.automations import admin
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.automations.views import (
    AutomationView,
    NewAutomation,
    NewPlan,
    OccurrenceView,
    Pausing,
    ProposalView,
)
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}/automations", tags=["automations"])


@router.get("")
async def list_automations(scope: InWorkspace, paging: Paged) -> Page[AutomationView]:
    return await admin.list_automations(scope, paging)


@router.post("", status_code=202)
async def propose_automation(scope: InWorkspace, new: NewAutomation) -> ProposalView:
    """Shows the member a card in that chat. It is set up when they approve."""
    return await admin.propose_automation(scope, new)


@router.get("/{automation_id}")
async def read_automation(scope: InWorkspace, automation_id: UUID) -> AutomationView:
    return await admin.read_automation(scope, automation_id)


@router.put("/{automation_id}", status_code=202)
async def propose_automation_change(scope: InWorkspace, automation_id: UUID, new: NewPlan) -> ProposalView:
    """Shows its owner a card. Until they approve, it runs as before."""
    return await admin.propose_change(scope, automation_id, new)


@router.patch("/{automation_id}")
async def pause_or_resume_automation(
    scope: InWorkspace, automation_id: UUID, change: Pausing
) -> AutomationView:
    return await admin.set_paused(scope, automation_id, change)


@router.delete("/{automation_id}", status_code=204)
async def delete_automation(scope: InWorkspace, automation_id: UUID, version: ReadVersion) -> None:
    await admin.delete_automation(scope, automation_id, version)


@router.post("/{automation_id}/run", status_code=202)
async def run_automation(scope: InWorkspace, automation_id: UUID) -> AutomationView:
    return await admin.run_automation(scope, automation_id)


@router.get("/{automation_id}/occurrences")
async def list_occurrences(scope: InWorkspace, automation_id: UUID, paging: Paged) -> Page[OccurrenceView]:
    return await admin.list_occurrences(scope, automation_id, paging)
