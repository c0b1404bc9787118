"""Reports GitHub's rate limit as a condition, which ends by itself when the limit resets."""

from datetime import timedelta

from activities.conditions.reports import report
from activities.desk import Desk
from models.conditions import ConditionKind
from models.failures import NotSent
from models.repositories import Repository
from models.rows import now


async def report_rate_limit(desk: Desk, repository: Repository, delay: NotSent, detail: str = "") -> None:
    installation_id = repository.installation_id
    async with desk.db.transaction() as tx:
        await report(
            desk,
            tx,
            ConditionKind.RATE_LIMIT,
            f"{repository.workspace_id}:{installation_id or 'token'}",
            name="the GitHub App" if installation_id else "the GitHub token",
            detail=detail,
            workspace_id=repository.workspace_id,
            until=now() + timedelta(seconds=delay.retry_after or 60),
        )
