"""Finds the findings whose review thread was resolved on GitHub."""

from uuid import UUID

from activities.desk import Desk
from activities.github.authors import may_write
from activities.repositories.access import RepositoryAccess
from infra.db import reviews
from infra.github.reviews import resolved_threads
from models.failures import Refused
from models.review.findings import FindingState
from models.review.tables import ReviewedPull


async def resolved_findings(desk: Desk, reach: RepositoryAccess, pull: ReviewedPull) -> set[UUID]:
    """The findings whose thread was resolved by someone with write access. A fork's author does not count."""
    async with desk.db.transaction() as tx:
        findings = await reviews.findings(tx, pull.id)
    posted = {f.comment.number: f.id for f in findings if f.comment and f.state is FindingState.OPEN}
    try:
        resolved = await resolved_threads(reach.session, reach.info.full_name, pull.number) if posted else {}
    except Refused:  # a token that cannot read threads does not stop a review
        return set()
    resolvers = {account for thread, account in resolved.items() if thread in posted}
    writers = {account for account in resolvers if await may_write(desk, reach.repository, account)}
    return {finding_id for thread, finding_id in posted.items() if resolved.get(thread) in writers}
