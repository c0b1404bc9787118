"""On whose word a review runs. It is asked anew before the model is paid, and before publication."""

from dataclasses import dataclass
from uuid import UUID

from activities.desk import Desk
from activities.repositories.reach import Reach, access_repository, reach
from infra.db import github_accounts, reviews
from infra.db.database import Tx
from infra.github.repositories import get_permission
from models.access import Actor
from models.failures import Problem
from models.github import Account, Permission, Scope
from models.repositories import Repository
from models.reviews import Errand, ReviewedPull, Trigger
from models.telegram import Address

_NAME_WITHOUT_APP = "repodesk"


class Withdrawn(Problem):
    """Nobody stands behind it any more, so it ends without a word on GitHub."""


@dataclass(frozen=True)
class Setting:
    pull: ReviewedPull
    repository: Repository


async def setting_of(tx: Tx, pull_id: UUID) -> Setting:
    pull = await tx.get_one(ReviewedPull, pull_id)
    return Setting(pull, await tx.get_one(Repository, pull.repository_id))


async def reach_for(desk: Desk, repository: Repository, errand: Errand, scope: Scope) -> Reach:
    if errand.trigger is Trigger.POLICY:
        async with desk.db.transaction() as tx:
            if not (await reviews.rules(tx, repository.id)).automatic:
                raise Withdrawn("Automatic reviews were turned off.")
    elif errand.asker is None or not repository.is_shared:
        return await access_repository(desk, errand.actor, repository.id, scope=scope)
    elif not await may_write(desk, repository, errand.asker):
        raise Withdrawn("Whoever asked for it no longer has access.")
    return await reach(desk, repository, scope=scope)


async def may_write(desk: Desk, repository: Repository, account: Account) -> bool:
    """GitHub's word on an account. Everybody may read a public repository, so that would prove nothing."""
    found = await reach(desk, repository)
    return (await get_permission(found.session, found.info.full_name, account)).allows(Permission.WRITE)


async def stand_in_for(tx: Tx, repository: Repository) -> Actor | None:
    """A budget needs a member to charge, also when a policy asks. A workspace may have no owner."""
    if user_id := await reviews.senior_member(tx, repository.workspace_id):
        return Actor(workspace_id=repository.workspace_id, user_id=user_id, address=Address(chat_id=user_id))
    return None


async def own_name(tx: Tx, repository: Repository) -> str:
    app = None if repository.is_shared else await github_accounts.app(tx)
    return app.login.removesuffix("[bot]") if app else _NAME_WITHOUT_APP
