"""A GitHub App, its installations, and the people who authorize it by the device flow."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from demo.github.accounts import User
from demo.github.wire import ApiError, Json, now, stamp

if TYPE_CHECKING:
    from demo.github.repository import Repository
    from demo.github.server import GitHubStandIn

PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "issues": "write",
    "pull_requests": "write",
    "checks": "read",
    "workflows": "write",
    "actions": "write",
    "statuses": "read",
}
JWT_LIFETIME = 600


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(eq=False)
class DeviceCode:
    code: str
    user_code: str
    expires_at: datetime
    interval: int
    polled_at: float | None = None
    approved_by: User | None = None
    denied: bool = False


@dataclass(eq=False)
class App:
    github: GitHubStandIn = field(repr=False)
    id: int
    slug: str
    bot: User
    permissions: dict[str, str]
    events: list[str] | None = None
    client_id: str = field(default_factory=lambda: f"Iv23li{secrets.token_hex(7)}")
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    webhook_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    webhook_url: str | None = None
    device_flow_enabled: bool = True
    device_interval: int = 1
    user_token_seconds: int | None = 8 * 3600
    installations: list[Installation] = field(default_factory=list)
    device_codes: list[DeviceCode] = field(default_factory=list)
    refresh_tokens: dict[str, str] = field(default_factory=dict)

    @property
    def private_key(self) -> str:
        pem, pkcs1 = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(pem, pkcs1, serialization.NoEncryption()).decode()

    def install(self, *repositories: Repository) -> Installation:
        """Installs the App on the account that owns `repositories`."""
        installation = Installation(self, self.github.next_id(), repositories[0].owner, list(repositories))
        self.installations.append(installation)
        installation.announce("installation", "created", repositories=_brief(repositories))
        return installation

    def enter_code(self, user_code: str, login: str, *, approve: bool = True) -> None:
        """A person types the code at /login/device."""
        [code] = [code for code in self.device_codes if code.user_code == user_code]
        code.approved_by, code.denied = (self.github.user(login), False) if approve else (None, True)

    def revoke_authorization(self, login: str) -> None:
        user = self.github.user(login)
        for token, grant in list(self.github.grants.items()):
            if grant.through_app and grant.user is user:
                del self.github.grants[token]
        self.refresh_tokens = {
            r: token for r, token in self.refresh_tokens.items() if token in self.github.grants
        }
        self.github.webhooks.send(
            self, "github_app_authorization", {"action": "revoked", "sender": user.json()}
        )

    def verify(self, token: str) -> None:
        try:
            claims = jwt.decode(
                token, _key().public_key(), ["RS256"], options={"require": ["exp", "iat", "iss"]}
            )
        except jwt.PyJWTError:
            raise ApiError(401, "A JSON web token could not be decoded") from None
        if str(claims["iss"]) not in (str(self.id), self.client_id):
            raise ApiError(404, "Integration not found")
        if claims["exp"] > now().timestamp() + JWT_LIFETIME:
            raise ApiError(401, "'Expiration time' claim ('exp') is too far in the future")

    def json(self) -> Json:
        return {
            "id": self.id,
            "slug": self.slug,
            "name": self.slug,
            "client_id": self.client_id,
            "html_url": f"{self.github.html_root}/apps/{self.slug}",
            "permissions": self.permissions,
            "events": self.events or [],
        }


@dataclass(eq=False)
class Installation:
    app: App = field(repr=False)
    id: int
    account: User
    repositories: list[Repository]
    suspended: bool = False
    accepted: dict[str, str] | None = None  # if its owner has not yet accepted all that the App asks for

    @property
    def permissions(self) -> dict[str, str]:
        return self.app.permissions if self.accepted is None else self.accepted

    def add(self, repo: Repository, *, by: str | None = None) -> None:
        self.repositories.append(repo)
        self.announce("installation_repositories", "added", by, repositories_added=_brief((repo,)))

    def remove(self, repo: Repository) -> None:
        self.repositories.remove(repo)
        self.announce("installation_repositories", "removed", repositories_removed=_brief((repo,)))

    def suspend(self, suspended: bool = True) -> None:
        self.suspended = suspended
        self.announce("installation", "suspend" if suspended else "unsuspend")

    def uninstall(self) -> None:
        self.announce("installation", "deleted", repositories=_brief(tuple(self.repositories)))
        self.app.installations.remove(self)
        github = self.app.github
        github.grants = {
            token: grant for token, grant in github.grants.items() if grant.installation is not self
        }

    def announce(self, event: str, action: str, by: str | None = None, **details: object) -> None:
        sender = self.app.github.user(by) if by else self.account
        payload = {"action": action, "installation": self.json(), "sender": sender.json(), **details}
        self.app.github.webhooks.send(self.app, event, payload)

    def json(self) -> Json:
        return {
            "id": self.id,
            "app_id": self.app.id,
            "account": self.account.json(),
            "permissions": self.permissions,
            "repository_selection": "selected",
            "suspended_at": stamp(now()) if self.suspended else None,
        }


def _brief(repositories: tuple[Repository, ...]) -> list[Json]:
    """Installation events leave out a repository's addresses and default branch."""
    return [
        {"id": r.id, "name": r.name, "full_name": r.full_name, "private": r.private} for r in repositories
    ]
