"""Syncs a repository's row with GitHub through renames, transfers, removals and new installations.

A webhook only says that something changed. What changed is always read from GitHub, so the order in which
webhooks arrive, or their absence, does not matter.
"""

import contextlib

from pydantic import SecretStr

from activities.access.audit import SystemActor, audit
from activities.desk import Desk
from activities.repositories.app import App, InstallationTokens, require_app
from activities.repositories.identities import NotConnected, admins_identity, ask_as
from activities.repositories.rate_limit import report_rate_limit
from infra.db import github_accounts
from infra.github.apps import get_installation_of
from infra.github.client import GitHubSession
from infra.github.repositories import get_repository, get_repository_by_id, get_user_repository
from models.failures import NotSent, Refused
from models.github.types import GitHubCause, Permission, RepositoryInfo, Scope
from models.repositories import Repository


async def shared_session(desk: Desk, repository: Repository) -> GitHubSession:
    if repository.from_settings and desk.settings.github_token:
        return desk.github.using(desk.settings.github_token)
    async with desk.db.transaction() as tx:
        token = await github_accounts.token_of(tx, repository.workspace_id)
    if token is None:
        raise Refused(GitHubCause.NO_TOKEN)
    return desk.github.using(SecretStr(desk.vault.open(token.sealed, token.place)), token.login)


async def sync_with_github(desk: Desk, known: Repository) -> Repository:
    """The row as GitHub now has it, with `trouble` set if it is out of reach. Raises `NotSent` to wait."""
    found: tuple[RepositoryInfo, int | None] | GitHubCause
    try:
        found = await _locate(desk, known)
    except Refused as refused:
        found = GitHubCause(refused.cause)
    except NotSent as delay:
        if delay.cause == GitHubCause.RATE_LIMIT:
            await report_rate_limit(desk, known, delay)
        raise
    async with desk.db.transaction() as tx:
        repository = await tx.lock(Repository, known.id)
        if repository is None:
            raise Refused(GitHubCause.NOT_FOUND)
        if repository.installation_id != known.installation_id:  # it was connected anew meanwhile
            return repository
        before = repository.full_name, repository.trouble
        if isinstance(found, GitHubCause):
            repository.trouble = found
        else:
            repository.describe_as(*found)
        if before != (repository.full_name, repository.trouble):
            change = {"name": repository.full_name, "was": before[0], "trouble": repository.trouble}
            audit(tx, SystemActor.GITHUB, "repository.changed", repository, repository.workspace_id, **change)
        if repository.stale_since == known.stale_since:
            repository.stale_since = None
    return repository


async def _locate(desk: Desk, repository: Repository) -> tuple[RepositoryInfo, int | None]:
    if repository.installation_id and repository.info:
        try:
            return await _through_app(desk, repository, repository.info, repository.installation_id)
        except Refused:
            if not repository.from_settings:
                raise
    return await get_repository(await shared_session(desk, repository), repository.full_name), None


async def _through_app(
    desk: Desk, repository: Repository, last: RepositoryInfo, installation_id: int
) -> tuple[RepositoryInfo, int]:
    app = await require_app(desk)
    with contextlib.suppress(Refused):
        return await _read(desk, app, installation_id, last.id), installation_id
    try:
        installation = await get_installation_of(app.session(desk), last.full_name)
        info = await _read(desk, app, installation.id, last.id)
    except Refused as refused:
        is_key = refused.cause == GitHubCause.BAD_TOKEN
        raise Refused(GitHubCause.BAD_TOKEN if is_key else GitHubCause.NOT_INSTALLED) from None
    # The new owner installed the App for their own workspace, which need not be this one.
    if info.owner != last.owner and not await _is_vouched_for(desk, repository, last.id):
        raise Refused(GitHubCause.TRANSFERRED)
    return info, installation.id


async def _read(desk: Desk, app: App, installation_id: int, github_id: int) -> RepositoryInfo:
    tokens = desk.shared(InstallationTokens)
    session = await tokens.session(app, installation_id, github_id, Scope.METADATA, fresh=True)
    return await get_repository_by_id(session, github_id)


async def _is_vouched_for(desk: Desk, repository: Repository, github_id: int) -> bool:
    async with desk.db.transaction() as tx:
        identity = await admins_identity(tx, repository.workspace_id, repository.connected_by)
    try:
        standing = await ask_as(desk, identity, lambda session: get_user_repository(session, github_id))
    except NotConnected:
        return False
    return standing is not None and standing.permission.allows(Permission.WRITE)
