"""An operator's view of a workspace's repositories, its token, and what its groups may use.

The App reaches the repositories of many teams. An operator connects one of them only if their own GitHub
identity can write to it, or if they manage the deployment and so hold the App's key anyway.
"""

import contextlib
from uuid import UUID

from pydantic import SecretStr

from activities.access.scopes import Scope
from activities.repositories.app import App, load_app
from activities.repositories.attach import attach as attach_to_group
from activities.repositories.attach import detach as detach_from_group
from activities.repositories.attach import remove
from activities.repositories.errors import explain
from activities.repositories.identities import NotConnected, admins_identity, show_to_members, survey
from activities.repositories.sync import sync_with_github
from infra.db import github_accounts, repositories
from infra.db.paging import page
from infra.github import apps
from infra.github.client import GitHubSession
from infra.github.repositories import get_repository, list_own_repositories
from models.failures import Conflict, Invalid, NotFound, Refused
from models.github.accounts import GitHubToken
from models.github.types import Permission, RepositoryInfo
from models.github.views import (
    AvailableRepositories,
    IdentityView,
    NewAttachment,
    NewRepository,
    RepositoryView,
    TokenEntry,
    TokenView,
)
from models.repositories import Repository
from models.resources import Page, Paging
from models.workspaces.tables import Group


async def list_repositories(scope: Scope, paging: Paging) -> Page[RepositoryView]:
    return (await scope.page(Repository, paging)).map(RepositoryView.of)


async def view_repository(scope: Scope, repository_id: UUID) -> RepositoryView:
    return RepositoryView.of(await scope.get(Repository, repository_id))


async def discover_repositories(scope: Scope) -> AvailableRepositories:
    """Those that `add_repository` would accept."""
    app, token = await _credentials(scope)
    names = {found.info.full_name for found in await _installed(scope, app)}
    if token:
        names |= {info.full_name async for info in list_own_repositories(token)}
    scope.audit("repositories.discovered")
    return AvailableRepositories(names=sorted(names, key=str.lower))


async def add_repository(scope: Scope, new: NewRepository) -> RepositoryView:
    """Through the App if it can be, and otherwise with the workspace's token."""
    info, installation_id = await _find(scope, new.name)
    workspace_id, by = scope.workspace.id, scope.operator.telegram_user_id
    repository, is_new = await repositories.connect(scope.tx, workspace_id, info, installation_id, by)
    if not is_new:
        raise Conflict(f"{info.full_name} is connected already.")
    await show_to_members(scope.desk, scope.tx, workspace_id)
    scope.audit("repository.connected", repository, name=info.full_name)
    return RepositoryView.of(repository)


async def sync_repository(scope: Scope, repository_id: UUID) -> RepositoryView:
    known = await scope.get(Repository, repository_id)
    await scope.tx.commit()
    repository = await sync_with_github(scope.desk, known)
    scope.audit("repository.synced", repository, name=repository.full_name, trouble=repository.trouble)
    return RepositoryView.of(repository)


async def remove_repository(scope: Scope, repository_id: UUID, version: int) -> None:
    await remove(scope.tx, scope.operator, await scope.edit(Repository, repository_id, version))


async def list_attached(scope: Scope, group_id: UUID, paging: Paging) -> Page[RepositoryView]:
    group = await scope.get(Group, group_id)
    return (await scope.page(Repository, paging, repositories.usable_in(group.chat_id))).map(
        RepositoryView.of
    )


async def attach(scope: Scope, group_id: UUID, new: NewAttachment) -> RepositoryView:
    group, repository = await scope.lock(Group, group_id), await scope.lock(Repository, new.repository_id)
    if not await attach_to_group(scope.tx, scope.operator, group, repository):
        raise Conflict("It is attached to that group already.")
    return RepositoryView.of(repository)


async def detach(scope: Scope, group_id: UUID, repository_id: UUID) -> None:
    group, repository = await scope.get(Group, group_id), await scope.get(Repository, repository_id)
    await detach_from_group(scope.tx, scope.operator, group, repository)


async def list_identities(scope: Scope, paging: Paging) -> Page[IdentityView]:
    return (await page(scope.tx, github_accounts.of_members(scope.workspace.id), paging)).map(IdentityView.of)


async def view_token(scope: Scope) -> TokenView:
    return TokenView.of(await _stored_token(scope))


async def enter_token(scope: Scope, entry: TokenEntry) -> TokenView:
    await scope.tx.commit()
    try:
        login = await scope.desk.github.using(entry.token).login()
    except Refused as refused:
        raise Invalid("token", f"That cannot be used: {explain(refused.cause)}.") from None
    await scope.tx.insert_new(GitHubToken(workspace_id=scope.workspace.id, login=login, version=0))
    token = await scope.edit(GitHubToken, (await _stored_token(scope)).id, entry.version)
    token.login, token.sealed = login, scope.desk.vault.seal(entry.token.get_secret_value(), token.place)
    scope.audit("github_token.entered", token, login=login)
    return TokenView.of(token)


async def remove_token(scope: Scope, version: int) -> None:
    token = await scope.edit(GitHubToken, (await _stored_token(scope)).id, version)
    await scope.tx.delete(token)
    scope.audit("github_token.removed", token, login=token.login)


async def _stored_token(scope: Scope) -> GitHubToken:
    if token := await github_accounts.token_of(scope.tx, scope.workspace.id):
        return token
    raise NotFound("This workspace has no GitHub token of its own.")


async def _credentials(scope: Scope) -> tuple[App | None, GitHubSession | None]:
    desk, tx = scope.desk, scope.tx
    app, stored = await load_app(desk, tx), await github_accounts.token_of(tx, scope.workspace.id)
    await tx.commit()
    return app, desk.github.using(SecretStr(desk.vault.open(stored.sealed, stored.place))) if stored else None


async def _installed(scope: Scope, app: App | None) -> list[apps.Installed]:
    """The App's repositories that this operator may connect."""
    if app is None:
        return []
    if scope.operator.manages_deployment:
        return [found async for found in apps.list_installed(app.session(scope.desk))]
    async with scope.desk.db.transaction() as tx:
        identity = await admins_identity(tx, scope.workspace.id, scope.operator.telegram_user_id)
    try:
        return [
            found for found in await survey(scope.desk, identity) if found.permission.allows(Permission.WRITE)
        ]
    except NotConnected:
        return []


async def _find(scope: Scope, name: str) -> tuple[RepositoryInfo, int | None]:
    app, token = await _credentials(scope)
    for found in await _installed(scope, app):
        if found.info.full_name.lower() == name.lower():
            return found.info, found.installation_id
    if token:
        with contextlib.suppress(Refused):
            return await get_repository(token, name), None
    raise Invalid(
        "name",
        f"You cannot reach {name}. Give the workspace a token that can read it; or install the GitHub App "
        "on it, open an owner's link to this workspace in Telegram, and send /github connect as someone "
        "who can write to it.",
    )
