"""The check that a person may use a repository, and the only way to get a token for one.

A person has access if the workspace has the repository, the chat may use it, and GitHub confirms their
permission now. With a shared token GitHub cannot be asked about the person, so members read and admins write.
"""

import contextlib
from dataclasses import dataclass
from uuid import UUID

from pydantic import SecretStr

from activities.access.check import check_access
from activities.desk import Desk
from activities.repositories.app import InstallationTokens, require_app
from activities.repositories.errors import problem_of
from activities.repositories.identities import ask_as
from activities.repositories.sync import shared_session, sync_with_github
from infra.db import github_accounts, repositories, workspaces
from infra.db.database import Tx
from infra.github.client import GitHubSession
from infra.github.repositories import get_user_repository
from models.access import Actor
from models.chat.runs import Run
from models.failures import CallFailed, Problem, Refused
from models.github.accounts import GitHubIdentity
from models.github.types import GitHubCause, Permission, RepositoryInfo, Scope, repository_name
from models.repositories import Repository
from models.source import Remote


@dataclass(frozen=True)
class RepositoryAccess:
    """Good for about 20 minutes. Ask again for each step instead of keeping one."""

    repository: Repository
    info: RepositoryInfo
    token: SecretStr
    session: GitHubSession

    @property
    def mirror_key(self) -> str:
        return self.repository.id.hex

    @property
    def remote(self) -> Remote:
        info = self.info
        return Remote(clone_url=info.clone_url, token=self.token, default_branch=info.default_branch)


async def list_repositories(tx: Tx, actor: Actor) -> list[Repository]:
    """What to show the actor, in one query. Being listed grants nothing."""
    return await repositories.listed_for(tx, actor)


async def listed_for_run(tx: Tx, run: Run) -> list[Repository]:
    """The same list for every part of one prompt, read once."""
    key = "repositories", run.id
    if key not in tx.info:
        tx.info[key] = await list_repositories(tx, run.actor)
    listed: list[Repository] = tx.info[key]
    return listed


async def check_repository(tx: Tx, actor: Actor, repository_id: UUID) -> None:
    """The part of the access check that needs only PostgreSQL, for use in a ledger's `admit`."""
    await check_access(tx, actor)
    if not await repositories.is_in_chat(tx, actor, repository_id):
        raise Refused(GitHubCause.DISCONNECTED)


async def access_repository(
    desk: Desk,
    actor: Actor,
    name: str | UUID,
    *,
    scope: Scope = Scope.READ,
    needs: Permission = Permission.READ,
) -> RepositoryAccess:
    """Checks that the actor may use the repository, and returns a token for `scope`.

    Raises `Problem` unless they have the permission `needs` now. `Unavailable` is worth a retry.
    """
    async with desk.db.transaction() as tx:
        standing = await workspaces.membership_status(tx, actor.workspace_id, actor.user_id)
        in_chat = await repositories.in_chat(tx, actor) if standing else []
        is_personal = any(not repository.is_shared for repository in in_chat)
        identity = await github_accounts.identity_of(tx, actor.user_id) if is_personal else None
    listed = [r for r in in_chat if r.is_shared or (identity and r.github_id in identity.seen_ids)]
    repository = choose(listed, name) or choose(in_chat, name)
    if repository is None or standing is None:
        raise _not_among(listed, can_connect=is_personal and identity is None)
    if repository.is_shared:
        if needs is not Permission.READ and not standing.role.administers:
            raise Problem(f"Only an admin of the workspace can change {repository.full_name}.")
        # GitHub turns a write to an old name away, and nothing else here would notice a rename.
        return await open_without_user_check(
            desk, repository, scope=scope, refresh="write" in scope.permissions.values()
        )
    permission, has_changed = await _ask_github(desk, identity, repository) if identity else (None, False)
    if permission is None:
        others = [other for other in listed if other is not repository]
        raise _not_among(others, can_connect=identity is None)
    if not permission.allows(needs):
        raise Problem(f"That needs {needs} access to {repository.full_name}, and GitHub says you lack it.")
    return await open_without_user_check(desk, repository, scope=scope, refresh=has_changed)


async def open_without_user_check(
    desk: Desk, repository: Repository, *, scope: Scope = Scope.READ, refresh: bool = False
) -> RepositoryAccess:
    """Opens a repository for background work and policies. For a person, use `access_repository`."""
    try:
        if not (refresh or repository.trouble or repository.stale_since):
            with contextlib.suppress(Refused):  # it may have moved to another installation
                return await _open(desk, repository, scope)
        return await _open(desk, await sync_with_github(desk, repository), scope)
    except CallFailed as failure:
        raise problem_of(failure, f"{repository.full_name} cannot be reached") from None


def choose(among: list[Repository], name: str | UUID) -> Repository | None:
    """The one repository that matches an id, a full name, a name without its owner, or an address."""
    if isinstance(name, UUID):
        return next((repository for repository in among if repository.id == name), None)
    wanted = name.strip().lower()
    with contextlib.suppress(ValueError):
        wanted = repository_name(wanted)
    matches = [r for r in among if wanted in {"", *r.names, *(full.partition("/")[2] for full in r.names)}]
    matches = [repository for repository in matches if not repository.trouble] or matches
    return matches[0] if len(matches) == 1 else None


async def _open(desk: Desk, repository: Repository, scope: Scope) -> RepositoryAccess:
    if repository.trouble or repository.info is None:
        raise Refused(repository.trouble or GitHubCause.NOT_FOUND)
    if repository.installation_id is None:
        session = await shared_session(desk, repository)
    else:
        app, tokens = await require_app(desk), desk.shared(InstallationTokens)
        try:
            session = await tokens.session(app, repository.installation_id, repository.info.id, scope)
        except Refused as refused:  # a 422 here means that the installation lacks a permission
            raise Refused(
                GitHubCause.FORBIDDEN if refused.cause == GitHubCause.INVALID else refused.cause
            ) from None
    assert session.token
    return RepositoryAccess(repository, repository.info, session.token, session.within(repository.info.id))


async def _ask_github(
    desk: Desk, identity: GitHubIdentity, repository: Repository
) -> tuple[Permission | None, bool]:
    """The person's permission, if any, and whether the repository is no longer as its row says."""
    github_id = repository.github_id or 0
    try:
        standing = await ask_as(desk, identity, lambda session: get_user_repository(session, github_id))
    except CallFailed as failure:
        raise problem_of(failure, "I could not check your access") from None
    if (standing is not None) != (github_id in identity.seen_ids):
        async with desk.db.transaction() as tx:
            if row := await tx.lock(GitHubIdentity, identity.id):
                row.seen_ids = sorted(
                    {*row.seen_ids, github_id} if standing else {*row.seen_ids} - {github_id}
                )
    return (standing.permission, standing.info != repository.info) if standing else (None, False)


def _not_among(listed: list[Repository], *, can_connect: bool) -> Problem:
    """The error for an unknown repository. It does not reveal whether the workspace has it."""
    names = ", ".join(repository.full_name for repository in listed) or "none"
    hint = " To reach others, send me /github connect in a private chat." if can_connect else ""
    return Problem(f"That is not one of the connected repositories. They are: {names}.{hint}")
