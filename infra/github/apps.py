"""The GitHub App's own calls. A token for a repository carries only that repository and one scope."""

import time
from collections.abc import AsyncIterator
from datetime import datetime
from functools import lru_cache

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import Field, SecretStr

from infra.github.client import GitHub, GitHubSession
from infra.github.repositories import UserRepository, repository_path, segment
from models.failures import Refused
from models.frozen import Frozen
from models.github.types import Account, GitHubCause, Permission, RepositoryInfo, Scope


class AppInfo(Frozen):
    id: int
    slug: str
    client_id: str
    html_url: str
    permissions: dict[str, str]


class CreatedApp(AppInfo):
    pem: SecretStr
    client_secret: SecretStr
    webhook_secret: SecretStr | None = None


class Installation(Frozen):
    id: int
    account: Account
    suspended_at: datetime | None = None
    permissions: dict[str, str] = Field(default_factory=dict)  # those of the App that it has accepted


class Installed(Frozen):
    installation_id: int
    info: RepositoryInfo
    permission: Permission


class InstallationToken(Frozen):
    token: SecretStr
    expires_at: datetime


@lru_cache(maxsize=4)  # loading checks the key's primes, which is far slower than signing
def _load(pem: SecretStr) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(pem.get_secret_value().encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise Refused(GitHubCause.BAD_TOKEN) from None
    if not isinstance(key, RSAPrivateKey):
        raise Refused(GitHubCause.BAD_TOKEN)
    return key


def as_app(github: GitHub, app_id: int, private_key: SecretStr) -> GitHubSession:
    """A session for a few minutes. Both ends of its lifetime allow for a clock that is a minute off."""
    # The token is the same throughout a minute, so that a rate limit on it is remembered.
    minute = int(time.time()) // 60 * 60
    claims = {"iss": str(app_id), "iat": minute - 60, "exp": minute + 540}
    return github.using(SecretStr(jwt.encode(claims, _load(private_key), "RS256")))


async def convert_manifest(github: GitHub, code: str) -> CreatedApp:
    reply = await github.using(None).write("POST", f"/app-manifests/{segment(code)}/conversions")
    return reply.parse(CreatedApp)


async def get_app(app: GitHubSession) -> AppInfo:
    return await app.get("/app", AppInfo)


async def get_installation_of(app: GitHubSession, full_name: str) -> Installation:
    return await app.get(f"{repository_path(full_name)}/installation", Installation, follow=True)


async def create_installation_token(
    app: GitHubSession, installation_id: int, repository_id: int | None, scope: Scope
) -> InstallationToken:
    """Creates a token for one repository. Only one that lists repositories has no `repository_id`."""
    assert repository_id is not None or scope is Scope.METADATA
    path, optional = f"/app/installations/{installation_id:d}", scope.optional_permissions

    async def create(permissions: dict[str, str]) -> InstallationToken:
        request = {
            "permissions": permissions,
            **({"repository_ids": [repository_id]} if repository_id else {}),
        }
        reply = await app.write("POST", f"{path}/access_tokens", request, repeatable=True)
        return reply.parse(InstallationToken)

    try:
        return await create(scope.permissions | optional)
    except Refused as refused:
        if not (optional and refused.cause == GitHubCause.INVALID):
            raise
    accepted = (await app.get(path, Installation)).permissions
    return await create(scope.permissions | {area: optional[area] for area in optional if area in accepted})


async def list_installed(app: GitHubSession) -> AsyncIterator[Installed]:
    """Every repository that the App reaches."""
    async for installation in app.pages("/app/installations", Installation):
        if installation.suspended_at is None:
            minted = await create_installation_token(app, installation.id, None, Scope.METADATA)
            session = app.github.using(minted.token)
            async for info in session.pages("/installation/repositories", RepositoryInfo, key="repositories"):
                yield Installed(installation_id=installation.id, info=info, permission=Permission.WRITE)


async def list_user_repositories(user: GitHubSession) -> AsyncIterator[Installed]:
    """Each repository that both the person and the App reach."""
    async for installation in user.pages("/user/installations", Installation, key="installations"):
        if installation.suspended_at is None:
            path = f"/user/installations/{installation.id}/repositories"
            async for standing in user.pages(path, UserRepository, key="repositories"):
                yield Installed(
                    installation_id=installation.id, info=standing.info, permission=standing.permission
                )
