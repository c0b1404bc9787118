"""Repositories, their branches, and what a person may do in them."""

import re
from collections.abc import AsyncIterator
from urllib.parse import quote

from infra.github.client import GitHubSession
from models.failures import Refused
from models.frozen import Frozen
from models.github.types import Account, GitHubCause, Permission, RepositoryInfo

_FULL_NAME = re.compile(r"[\w-]+/(?!\.{1,2}$)[\w.-]+", re.ASCII)


class _Collaborator(Frozen):
    permission: Permission
    user: Account | None = None


class _Tip(Frozen):
    sha: str


class BranchTip(Frozen):
    name: str
    commit: _Tip


class _Rights(Frozen):
    admin: bool = False
    push: bool = False
    triage: bool = False


class UserRepository(RepositoryInfo):
    """A repository as one person sees it."""

    permissions: _Rights = _Rights()
    # GitHub shows these only to those who can push.
    allow_merge_commit: bool | None = None
    allow_squash_merge: bool | None = None
    allow_rebase_merge: bool | None = None

    @property
    def merge_methods(self) -> list[str]:
        allowed = {
            "merge": self.allow_merge_commit,
            "squash": self.allow_squash_merge,
            "rebase": self.allow_rebase_merge,
        }
        return [method for method, is_allowed in allowed.items() if is_allowed is not False]

    @property
    def info(self) -> RepositoryInfo:
        return RepositoryInfo.model_validate(self.model_dump())

    @property
    def permission(self) -> Permission:
        rights = self.permissions
        return Permission.ADMIN if rights.admin else Permission.WRITE if rights.push else Permission.READ


def repository_path(full_name: str) -> str:
    """The API path of a repository. A name can never lead to another one."""
    if not _FULL_NAME.fullmatch(full_name):
        raise Refused(GitHubCause.NOT_FOUND)
    return f"/repos/{full_name}"


def segment(text: str) -> str:
    """A branch, tag or login as one step of a path."""
    if text in ("", ".", ".."):
        raise Refused(GitHubCause.NOT_FOUND)
    return quote(text, safe="")


async def get_repository(session: GitHubSession, full_name: str) -> RepositoryInfo:
    """The repository under its present name, if it was renamed or transferred."""
    return await session.get(repository_path(full_name), RepositoryInfo, follow=True)


async def get_repository_by_id(session: GitHubSession, github_id: int) -> RepositoryInfo:
    return await session.get(f"/repositories/{github_id:d}", RepositoryInfo)


def list_own_repositories(session: GitHubSession) -> AsyncIterator[RepositoryInfo]:
    """The repositories on which a personal token's owner has a role."""
    return session.pages("/user/repos", RepositoryInfo)


async def get_user_repository(person: GitHubSession, github_id: int) -> UserRepository | None:
    """None if the token's owner cannot see the repository, or their organization shuts them out."""
    try:
        return await person.get(f"/repositories/{github_id:d}", UserRepository)
    except Refused as refused:
        if refused.cause in (GitHubCause.NOT_FOUND, GitHubCause.FORBIDDEN, GitHubCause.SSO_REQUIRED):
            return None
        raise


async def get_branch_head(session: GitHubSession, full_name: str, branch: str) -> str | None:
    try:
        tip = await session.get(f"{repository_path(full_name)}/branches/{segment(branch)}", BranchTip)
    except Refused as refused:
        if refused.cause == GitHubCause.NOT_FOUND:
            return None
        raise
    return tip.commit.sha


async def get_permission(session: GitHubSession, full_name: str, person: Account) -> Permission:
    """What `person` may do now. A login that has passed to another account gives nothing."""
    path = f"{repository_path(full_name)}/collaborators/{segment(person.login)}/permission"
    try:
        found = await session.get(path, _Collaborator)
    except Refused as refused:
        if refused.cause == GitHubCause.NOT_FOUND:
            return Permission.NONE
        raise
    return found.permission if found.user and found.user.id == person.id else Permission.NONE
