"""Coding tasks, and the repositories' policies for them."""

from uuid import UUID

from fastapi import APIRouter

from activities.coding import admin
from api.dependencies import InWorkspace, Paged
from models.coding.tables import Stage
from models.coding.views import NewPolicy, PolicyChange, PolicyView, TaskDetail, TaskView
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["coding"])


@router.get("/tasks")
async def list_tasks(scope: InWorkspace, paging: Paged, stage: Stage | None = None) -> Page[TaskView]:
    return await admin.list_tasks(scope, paging, stage)


@router.get("/tasks/{task_id}")
async def show_task(scope: InWorkspace, task_id: UUID) -> TaskDetail:
    return await admin.show_task(scope, task_id)


@router.post("/tasks/{task_id}/cancel")
async def cancel_task(scope: InWorkspace, task_id: UUID) -> TaskView:
    return await admin.cancel_task(scope, task_id)


@router.post("/tasks/{task_id}/retry")
async def retry_task(scope: InWorkspace, task_id: UUID) -> TaskView:
    return await admin.retry_task(scope, task_id)


@router.get("/coding-policies")
async def list_coding_policies(scope: InWorkspace, paging: Paged) -> Page[PolicyView]:
    return await admin.list_policies(scope, paging)


@router.post("/coding-policies", status_code=201)
async def add_coding_policy(scope: InWorkspace, new: NewPolicy) -> PolicyView:
    return await admin.add_policy(scope, new)


@router.get("/coding-policies/{policy_id}")
async def show_coding_policy(scope: InWorkspace, policy_id: UUID) -> PolicyView:
    return await admin.show_policy(scope, policy_id)


@router.put("/coding-policies/{policy_id}")
async def change_coding_policy(scope: InWorkspace, policy_id: UUID, change: PolicyChange) -> PolicyView:
    return await admin.change_policy(scope, policy_id, change)
