"""Maps a GitHub author to a member and a permission. Anyone can write on GitHub, so GitHub is asked."""

from activities.desk import Desk
from activities.github.listener import GitHubEventContext
from activities.repositories.access import access_repository, open_without_user_check
from activities.repositories.errors import Unavailable
from infra.db import github_accounts
from infra.db.database import Tx
from infra.github.comments import add_reaction
from infra.github.repositories import get_permission
from models.access import Actor
from models.failures import Problem
from models.github.content import AuthoredContent, Comment, ReviewComment
from models.github.types import Account, Permission, Scope
from models.repositories import Repository
from models.telegram.types import Address

_NAME_WITHOUT_APP = "repodesk"


async def own_name(tx: Tx, repository: Repository) -> str:
    """What people mention in order to speak to RepoDesk."""
    app = None if repository.is_shared else await github_accounts.app(tx)
    return app.login.removesuffix("[bot]") if app else _NAME_WITHOUT_APP


async def may_write(desk: Desk, repository: Repository, account: Account) -> bool:
    """Whether GitHub gives the account write access. Read access proves nothing on a public repository."""
    found = await open_without_user_check(desk, repository)
    return (await get_permission(found.session, found.info.full_name, account)).allows(Permission.WRITE)


async def member_has(heard: GitHubEventContext, member: Actor, permission: Permission) -> bool:
    try:
        await access_repository(heard.desk, member, heard.repository.id, needs=permission)
    except Unavailable:
        raise
    except Problem:
        return False
    return True


async def acting_member(tx: Tx, repository: Repository) -> Actor | None:
    """The member who decides and is charged when the GitHub author is not a known member."""
    if user_id := await github_accounts.senior_member(tx, repository.workspace_id):
        return Actor(workspace_id=repository.workspace_id, user_id=user_id, address=Address(chat_id=user_id))
    return None


def acknowledge(heard: GitHubEventContext, writing: AuthoredContent) -> None:
    """Reacts to a comment with eyes, best-effort. GitHub has no reactions to a review as a whole."""

    async def react() -> None:
        found = await open_without_user_check(heard.desk, heard.repository, scope=Scope.COMMENT)
        in_review = isinstance(writing, ReviewComment)
        await add_reaction(found.session, found.info.full_name, writing.id, "eyes", in_review=in_review)

    if isinstance(writing, Comment | ReviewComment):
        heard.tx.after_commit(react)
