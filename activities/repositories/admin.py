"""An operator's view of a workspace's repositories, its token, and what its groups may use.

The App reaches the repositories of many teams. An operator connects one of them only if their own GitHub
identity can write to it, or if they manage the deployment and so hold the App's key anyway.
"""

from uuid import UUID

from pydantic import SecretStr

from activities.access.scopes import Scope
from activities.github.events import start_processing
from activities.repositories.access import open_without_user_check
from activities.repositories.app import App, load_app, require_app
from activities.repositories.attach import allow_merging, remove
from activities.repositories.attach import attach as attach_to_group
from activities.repositories.attach import detach as detach_from_group
from activities.repositories.errors import explain, problem_of
from activities.repositories.identities import NotConnected, admins_identity, show_to_members, survey
from activities.repositories.permissions import missing_from_app, missing_from_token
from activities.repositories.sync import sync_with_github
from infra.db import github_accounts, repositories
from infra.db.paging import page
from infra.github import apps
from infra.github.client import GitHubSession
from infra.github.repositories import get_repository, list_own_repositories
from models.failures import CallFailed, Conflict, Invalid, NotFound, Refused
from models.github.accounts import GitHubToken
from models.github.types import GitHubCause, Permission, RepositoryInfo
from models.github.types import Scope as TokenScope
from models.github.views import (
    AvailableRepositories,
    IdentityView,
    NewAttachment,
    NewRepository,
    PermissionsView,
    RepositoryChange,
    RepositoryView,
    TokenEntry,
    TokenView,
)
from models.repositories import Repository
from models.resources import Page, Paging
from models.rows import now
from models.workspaces.tables import Group


async def list_repositories(scope: Scope, paging: Paging) -> Page[RepositoryView]:
    return (await scope.page(Repository, paging)).map(RepositoryView.of)


async def view_repository(scope: Scope, repository_id: UUID) -> RepositoryView:
    return RepositoryView.of(await scope.get(Repository, repository_id))


async def discover_repositories(scope: Scope) -> AvailableRepositories:
    """The repositories that `add_repository` would accept."""
    app, token = await _credentials(scope)
    names = {found.info.full_name for found in await _installed(scope, app)}
    if token:
        names |= {info.full_name async for info in list_own_repositories(token)}
    scope.audit("repositories.discovered")
    return AvailableRepositories(names=sorted(names, key=str.lower))


async def add_repository(scope: Scope, new: NewRepository) -> RepositoryView:
    """Connects a repository: through the App if possible, and otherwise with the workspace's token."""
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


async def change_repository(scope: Scope, repository_id: UUID, change: RepositoryChange) -> RepositoryView:
    repository = await scope.edit(Repository, repository_id, change.version)
    allow_merging(scope.tx, scope.operator, repository, change.allows_merging)
    return RepositoryView.of(repository)


async def check_permissions(scope: Scope, repository_id: UUID) -> PermissionsView:
    known, desk = await scope.get(Repository, repository_id), scope.desk
    await scope.tx.commit()
    access = await open_without_user_check(desk, known, scope=TokenScope.METADATA)
    try:
        if access.repository.installation_id:
            app = (await require_app(desk)).session(desk)
            missing = missing_from_app(
                (await apps.get_installation_of(app, access.info.full_name)).permissions
            )
            where = "Grant them in the App's settings on GitHub, then accept them for its installation."
        else:
            missing = await missing_from_token(access.session, access.info)
            where = "Re-running needs Actions (write), which cannot be checked from here."
    except CallFailed as failure:
        raise problem_of(failure, "The permissions cannot be read") from None
    scope.audit("repository.permissions_checked", known, name=known.full_name)
    advice = (
        f"It lacks {'; '.join(each.advice for each in missing)}. {where}"
        if missing
        else "It lacks no permission that can be checked."
    )
    return PermissionsView(missing=missing, advice=advice)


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
    for repository in await repositories.of_workspace(scope.tx, scope.workspace.id):
        if repository.trouble and repository.installation_id is None:  # the new token may reach it
            repository.stale_since = now()
            await start_processing(scope.desk, scope.tx, repository)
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
        try:
            return await get_repository(token, name), None
        except Refused as refused:
            if refused.cause != GitHubCause.NOT_FOUND:
                raise Invalid("name", f"You cannot reach {name}: {explain(refused.cause)}.") from None
            if app is None:
                fix = "Check its spelling, and that the token covers it."
                raise Invalid(
                    "name", f"You cannot reach {name}: GitHub shows no such repository. {fix}"
                ) from None
    raise Invalid(
        "name",
        f"You cannot reach {name}. Check its spelling. Give the workspace a token that can read it; "
        "or install the GitHub App on it, "
        "open an owner's link to this workspace in Telegram, and send /github connect as someone "
        "who can write to it.",
    )
