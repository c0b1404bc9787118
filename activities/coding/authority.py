"""Who may have a repository changed. It is asked anew by each stage, and again before each write."""

from uuid import UUID

from activities.desk import Desk
from activities.repositories.reach import Reach, access_repository
from models.access import Actor
from models.coding import Task
from models.github import Permission, Scope


async def reach_as_writer(
    desk: Desk, actor: Actor, repository: str | UUID, scope: Scope = Scope.READ
) -> Reach:
    return await access_repository(desk, actor, repository, scope=scope, needs=Permission.WRITE)


async def reach_for(desk: Desk, task: Task, scope: Scope) -> Reach:
    return await reach_as_writer(desk, task.actor, task.repository_id, scope)
