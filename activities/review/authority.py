"""On whose word a review runs. It is asked anew before the model is paid, and before publication."""

from dataclasses import dataclass
from uuid import UUID

from activities.desk import Desk
from activities.github.authors import may_write
from activities.repositories.reach import Reach, access_repository, reach
from infra.db import reviews
from infra.db.database import Tx
from models.failures import Problem
from models.github import Scope
from models.repositories import Repository
from models.reviews import Errand, ReviewedPull, Trigger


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
