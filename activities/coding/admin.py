"""Admin operations on a workspace's tasks and coding policies."""

from uuid import UUID

from activities.access.scopes import Scope
from activities.coding import conversation, tasks
from activities.coding.policy_changes import store_secrets, withdraw_outdated_cards
from activities.providers.usage import spent
from infra.db import coding, oversight
from models.coding.policy import CodingPolicy
from models.coding.tables import Stage, Task
from models.coding.views import EntryView, NewPolicy, PolicyChange, PolicyView, TaskDetail, TaskView
from models.failures import Conflict
from models.jobs import JobKind, workflow_id
from models.oversight.views import EffectView
from models.repositories import Repository
from models.resources import Page, Paging


async def list_tasks(scope: Scope, paging: Paging, stage: Stage | None = None) -> Page[TaskView]:
    return (await scope.page(Task, paging, stage is None or Task.stage == stage)).map(TaskView.of)


async def show_task(scope: Scope, task_id: UUID) -> TaskDetail:
    task = await scope.get(Task, task_id)
    return TaskDetail(
        **dict(TaskView.of(task)),
        workflow_id=workflow_id(JobKind.TASK, task.id),
        cost=await spent(scope.tx, task.id),
        steps=[EntryView.of(entry) for entry in await coding.entries(scope.tx, task.id)],
        effects=[EffectView.of(effect) for effect in await oversight.effects_of(scope.tx, task.id)],
    )


async def cancel_task(scope: Scope, task_id: UUID) -> TaskView:
    task = await scope.lock(Task, task_id)
    await conversation.cancel(scope.desk, scope.tx, task)
    scope.audit("task.cancelled", task)
    return TaskView.of(task)


async def retry_task(scope: Scope, task_id: UUID) -> TaskView:
    task = await scope.lock(Task, task_id)
    if task.stage is not Stage.PAUSED:
        raise Conflict("Only a paused task can be retried.")
    await tasks.take_up(scope.desk, scope.tx, task)
    scope.audit("task.retried", task)
    return TaskView.of(task)


async def list_policies(scope: Scope, paging: Paging) -> Page[PolicyView]:
    return (await scope.page(CodingPolicy, paging)).map(PolicyView.of)


async def show_policy(scope: Scope, policy_id: UUID) -> PolicyView:
    return PolicyView.of(await scope.get(CodingPolicy, policy_id))


async def add_policy(scope: Scope, new: NewPolicy) -> PolicyView:
    repository = await scope.get(Repository, new.repository_id)
    row = CodingPolicy(workspace_id=scope.workspace.id, repository_id=repository.id, rules=new.rules)
    if await scope.tx.insert_new(row) is None:
        raise Conflict("That repository already has a coding policy.")
    policy = await coding.lock_policy(scope.tx, repository.id)
    store_secrets(scope.desk, policy, new.secrets)
    scope.audit("coding_policy.added", policy, rules=policy.rules, secret_names=policy.secret_names)
    await withdraw_outdated_cards(scope.desk, scope.tx, policy)
    return PolicyView.of(policy)


async def change_policy(scope: Scope, policy_id: UUID, change: PolicyChange) -> PolicyView:
    policy = await scope.edit(CodingPolicy, policy_id, change.version)
    policy.rules = change.rules
    store_secrets(scope.desk, policy, change.secrets)
    scope.audit("coding_policy.changed", policy, rules=policy.rules, secret_names=policy.secret_names)
    await withdraw_outdated_cards(scope.desk, scope.tx, policy)
    return PolicyView.of(policy)
