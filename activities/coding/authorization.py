"""Who may run a coding task. It is checked by each stage, and again before each write."""

from uuid import UUID

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository, choose, list_repositories
from infra.db import coding
from models.access import Actor
from models.coding.tables import Task
from models.github.types import Permission, Scope


async def access_as_writer(
    desk: Desk, actor: Actor, repository: str | UUID, scope: Scope = Scope.READ
) -> RepositoryAccess:
    """Access to the repository for someone who may start tasks in it.

    With a shared token, admins write, and so does every member where the policy says so.
    """
    async with desk.db.transaction() as tx:
        found = choose(await list_repositories(tx, actor), repository)
        is_open = found and found.is_shared and (await coding.rules(tx, found.id)).members_may_start
    if found and is_open:
        return await access_repository(desk, actor, found.id, scope=scope)
    return await access_repository(desk, actor, repository, scope=scope, needs=Permission.WRITE)


async def access_for_task(desk: Desk, task: Task, scope: Scope) -> RepositoryAccess:
    return await access_as_writer(desk, task.actor, task.repository_id, scope)
