"""Who may run a coding task. It is checked by each stage, and again before each write."""

from uuid import UUID

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository
from models.access import Actor
from models.coding.tables import Task
from models.github.types import Permission, Scope


async def access_as_writer(
    desk: Desk, actor: Actor, repository: str | UUID, scope: Scope = Scope.READ
) -> RepositoryAccess:
    return await access_repository(desk, actor, repository, scope=scope, needs=Permission.WRITE)


async def access_for_task(desk: Desk, task: Task, scope: Scope) -> RepositoryAccess:
    return await access_as_writer(desk, task.actor, task.repository_id, scope)
