"""Calls GitHub as a person. Their refresh token works once, so one worker at a time may use it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar
from uuid import UUID

from pydantic import SecretStr

from activities.access.audit import SystemActor, audit
from activities.desk import Desk
from infra.db import github_accounts, workspaces
from infra.db.database import Tx
from infra.github.apps import Installed, list_user_repositories
from infra.github.client import GitHubSession
from infra.github.oauth import UserTokens, refresh_tokens
from models.access import Actor
from models.failures import Problem, Refused
from models.github.accounts import GitHubIdentity, UserKeys
from models.github.types import Account, GitHubCause
from models.jobs import JobKind
from models.repositories import Repository
from models.rows import now
from models.telegram.types import Address

T = TypeVar("T")

_EARLY = timedelta(minutes=2)


class NotConnected(Problem):
    def __init__(self) -> None:
        super().__init__("Your GitHub account is not connected. Send me /github connect in a private chat.")


def keys_of(tokens: UserTokens) -> UserKeys:
    return UserKeys(
        access_token=tokens.access_token.get_secret_value(),
        refresh_token=tokens.refresh_token.get_secret_value() if tokens.refresh_token else None,
        expires_at=now() + timedelta(seconds=tokens.expires_in) if tokens.expires_in else None,
    )


def open_keys(desk: Desk, identity: GitHubIdentity) -> UserKeys:
    return UserKeys.model_validate_json(desk.vault.open(identity.sealed, identity.place))


async def member_behind(tx: Tx, repository: Repository, account: Account) -> Actor | None:
    """The member of the repository's workspace who proved to be this account, in their private chat.

    It says who they are. What they may do is for `access_repository` to say.
    """
    identity = await github_accounts.identity_behind(tx, account.id)
    if (
        identity is None
        or await workspaces.membership_status(tx, repository.workspace_id, identity.user_id) is None
    ):
        return None
    address = Address(chat_id=identity.user_id)
    return Actor(workspace_id=repository.workspace_id, user_id=identity.user_id, address=address)


async def admins_identity(tx: Tx, workspace_id: UUID, user_id: int | None) -> GitHubIdentity | None:
    """The user's GitHub identity, only if they are an admin of the workspace."""
    if user_id is None or not await workspaces.administers(tx, workspace_id, user_id):
        return None
    return await github_accounts.identity_of(tx, user_id)


async def ask_as(
    desk: Desk, identity: GitHubIdentity | None, read: Callable[[GitHubSession], Awaitable[T]]
) -> T:
    """Raises `NotConnected` if there is no identity, or GitHub no longer honours it."""
    if identity is None:
        raise NotConnected
    keys = open_keys(desk, identity)
    if keys.expires_at is None or keys.expires_at - now() > _EARLY:
        try:
            return await read(desk.github.using(SecretStr(keys.access_token)))
        except Refused as refused:
            if refused.cause != GitHubCause.BAD_TOKEN:  # revoked, or replaced by another worker's refresh
                raise
    # Cancelling between GitHub's answer and the commit would lose the only copy of the new tokens.
    if (renewed := await asyncio.shield(_renew(desk, identity, keys))) is None:
        raise NotConnected
    return await read(desk.github.using(SecretStr(renewed.access_token)))


async def survey(desk: Desk, identity: GitHubIdentity | None) -> list[Installed]:
    """Asks GitHub which repositories the person can access, and stores them as their list."""
    account, reached = await ask_as(desk, identity, read_account)
    async with desk.db.transaction() as tx:
        if identity and (row := await tx.lock(GitHubIdentity, identity.id)):
            row.login, row.seen_ids = account.login, [found.info.id for found in reached]
    return reached


async def read_account(session: GitHubSession) -> tuple[Account, list[Installed]]:
    return await session.get("/user", Account), [found async for found in list_user_repositories(session)]


async def show_to_members(desk: Desk, tx: Tx, workspace_id: UUID, *, but: int | None = None) -> None:
    for identity in await tx.all(github_accounts.of_members(workspace_id)):
        if identity.user_id != but:
            await start_sync(desk, tx, identity)


async def start_sync(desk: Desk, tx: Tx, identity: GitHubIdentity) -> None:
    await desk.jobs.start(tx, JobKind.GITHUB_SYNC, identity.id, None)


async def _renew(desk: Desk, known: GitHubIdentity, spent: UserKeys) -> UserKeys | None:
    async with desk.db.transaction() as tx:
        identity, app = await tx.lock(GitHubIdentity, known.id), await github_accounts.app(tx)
        if identity is None or app is None:
            return None
        if (keys := open_keys(desk, identity)) != spent:
            return keys
        if renewed := await _refresh(desk, app.client_id, keys):
            identity.sealed = desk.vault.seal(renewed.model_dump_json(), identity.place)
        else:
            await tx.delete(identity)
            audit(tx, SystemActor.GITHUB, "github_identity.revoked", identity, login=identity.login)
        return renewed


async def _refresh(desk: Desk, client_id: str, keys: UserKeys) -> UserKeys | None:
    if keys.refresh_token is None:
        return None
    try:
        return keys_of(await refresh_tokens(desk.github, client_id, SecretStr(keys.refresh_token)))
    except Refused as refused:
        if refused.cause == GitHubCause.SIGN_IN_EXPIRED:
            return None
        raise
