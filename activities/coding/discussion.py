"""What people wrote on the issue or pull request that a task is about, and whose words are requirements."""

from collections import deque
from datetime import datetime

from activities.desk import Desk
from activities.github.authors import may_write
from activities.github.formatting import place_of
from activities.repositories.access import RepositoryAccess, access_repository
from activities.repositories.errors import Unavailable
from activities.repositories.identities import member_behind
from infra.db.database import Tx
from infra.github.comments import list_comments
from infra.github.reviews import list_review_comments, list_reviews
from models.coding.requests import Remark
from models.failures import Problem
from models.github.content import AuthoredContent, Issue, ReviewComment
from models.github.types import Account, Permission, is_marked
from models.repositories import Repository
from models.text.shorten import clip

_MOST_REMARKS = 100
_LONGEST_REMARK = 4000
_ROOM = 40_000


async def is_entitled(desk: Desk, tx: Tx, repository: Repository, account: Account) -> bool:
    """Whether a GitHub account may give instructions to a task.

    With the App, a member who may write. With a shared token, whoever GitHub lets write.
    """
    if account.is_bot:
        return False
    if repository.is_shared:
        return await may_write(desk, repository, account)
    if (member := await member_behind(tx, repository, account)) is None:
        return False
    try:
        await access_repository(desk, member, repository.id, needs=Permission.WRITE)
    except Unavailable:
        raise
    except Problem:
        return False
    return True


async def read_discussion(
    desk: Desk, reach: RepositoryAccess, issue: Issue
) -> tuple[tuple[Remark, ...], int]:
    """The remarks that fit, oldest first, and how many did not. Requirements have the first claim on room."""
    written = await _written_on(reach, issue)
    recent = deque(written, maxlen=_MOST_REMARKS)
    async with desk.db.transaction() as tx:
        authors = {each.user for each in recent}
        entitled = {author for author in authors if await is_entitled(desk, tx, reach.repository, author)}
    remarks = [
        Remark(author=each.user.login, text=_text_of(each), is_requirement=each.user in entitled)
        for each in recent
    ]
    kept, room = set(), _ROOM
    for index in sorted(range(len(remarks)), key=lambda n: (not remarks[n].is_requirement, -n)):
        if (room := room - len(remarks[index].text)) >= 0:
            kept.add(index)
    return tuple(remarks[index] for index in sorted(kept)), len(written) - len(kept)


async def _written_on(reach: RepositoryAccess, issue: Issue) -> list[AuthoredContent]:
    """The comments and reviews that people wrote on an issue or pull request, oldest first."""
    where = reach.session, reach.info.full_name, issue.number
    dated: list[tuple[datetime, AuthoredContent]] = [(c.created_at, c) async for c in list_comments(*where)]
    if issue.is_pull:
        dated += [(comment.created_at, comment) async for comment in list_review_comments(*where)]
        dated += [
            (review.submitted_at, review) async for review in list_reviews(*where) if review.submitted_at
        ]
    written = (each for _, each in sorted(dated, key=lambda pair: pair[0]))
    return [each for each in written if each.body.strip() and not (each.user.is_bot or is_marked(each.body))]


def _text_of(writing: AuthoredContent) -> str:
    place = place_of(writing) if isinstance(writing, ReviewComment) else ""
    return place + clip(writing.body.strip(), _LONGEST_REMARK)
