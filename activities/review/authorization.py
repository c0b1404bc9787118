"""Who may start a review. It is checked before the model is paid, and again before publication."""

from dataclasses import dataclass
from uuid import UUID

from activities.desk import Desk
from activities.github.authors import may_write
from activities.repositories.access import RepositoryAccess, access_repository, open_without_user_check
from infra.db import reviews
from infra.db.database import Tx
from models.failures import Problem
from models.github.types import Scope
from models.repositories import Repository
from models.review.tables import ReviewedPull, ReviewWorkItem, Trigger


class AuthorizationWithdrawn(Problem):
    """The requester has lost their permission, so the work ends with no comment on GitHub."""


@dataclass(frozen=True)
class PullContext:
    pull: ReviewedPull
    repository: Repository


async def pull_context(tx: Tx, pull_id: UUID) -> PullContext:
    pull = await tx.get_one(ReviewedPull, pull_id)
    return PullContext(pull, await tx.get_one(Repository, pull.repository_id))


async def access_for_review(
    desk: Desk, repository: Repository, errand: ReviewWorkItem, scope: Scope
) -> RepositoryAccess:
    if errand.trigger is Trigger.POLICY:
        async with desk.db.transaction() as tx:
            if not (await reviews.rules(tx, repository.id)).automatic:
                raise AuthorizationWithdrawn("Automatic reviews were turned off.")
    elif errand.asker is None or not repository.is_shared:
        return await access_repository(desk, errand.actor, repository.id, scope=scope)
    elif not await may_write(desk, repository, errand.asker):
        raise AuthorizationWithdrawn("Whoever asked for it no longer has access.")
    return await open_without_user_check(desk, repository, scope=scope)
