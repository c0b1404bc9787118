"""Who may have a repository changed. It is asked anew by each stage, and again before each write."""

from uuid import UUID

from activities.desk import Desk
from activities.repositories.identities import member_behind
from activities.repositories.reach import Reach, Unavailable, access_repository, reach
from infra.db.database import Tx
from infra.github.repositories import get_permission
from models.access import Actor
from models.coding import Task
from models.failures import Problem
from models.github import Account, Permission, Scope
from models.repositories import Repository


async def reach_as_writer(
    desk: Desk, actor: Actor, repository: str | UUID, scope: Scope = Scope.READ
) -> Reach:
    return await access_repository(desk, actor, repository, scope=scope, needs=Permission.WRITE)


async def reach_for(desk: Desk, task: Task, scope: Scope) -> Reach:
    return await reach_as_writer(desk, task.actor, task.repository_id, scope)


async def is_entitled(desk: Desk, tx: Tx, repository: Repository, account: Account) -> bool:
    """With the App, a member who may write. A shared token knows no members, so GitHub's word is enough."""
    if account.is_bot:
        return False
    if repository.is_shared:
        found = await reach(desk, repository)
        return (await get_permission(found.session, found.info.full_name, account)).allows(Permission.WRITE)
    if (actor := await member_behind(tx, repository, account)) is None:
        return False
    try:
        await reach_as_writer(desk, actor, repository.id)
    except Unavailable:
        raise
    except Problem:
        return False
    return True
