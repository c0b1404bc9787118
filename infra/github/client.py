"""Typed reads and writes as one token. The token goes to GitHub's API address and nowhere else."""

import hashlib
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Generic, Literal, Self, TypeVar
from urllib.parse import urlencode

import httpx
from pydantic import SecretStr

from infra.github.decoding import decode, validate
from infra.github.transport import Transport, failure_of, unanswered
from models.failures import NotSent, Refused
from models.github.types import Account, GitHubCause

T = TypeVar("T")
Query = Mapping[str, str | int | datetime | None]
Method = Literal["POST", "PATCH", "PUT", "DELETE"]

API_VERSION = "2022-11-28"
GRAPHQL = "/graphql"
PAGE_SIZE = 100
RESERVE = 0.2  # the share of the hourly limit that background work leaves for people


@dataclass(frozen=True)
class Tagged(Generic[T]):
    value: T
    etag: str | None
    has_more_pages: bool


@dataclass(frozen=True)
class Written:
    """The reply to a write that GitHub carried out."""

    reply: httpx.Response
    repeatable: bool

    def parse(self, shape: type[T]) -> T:
        return _parse(self.reply, shape, repeatable=self.repeatable)


class GitHub:
    def __init__(self, api_url: str = "https://api.github.com", timeout: float = 20) -> None:
        self.api_url = api_url.rstrip("/")
        self.transport = Transport(self.api_url, timeout)
        self._limited_until: dict[str, float] = {}
        self._low_until: dict[str, float] = {}

    @property
    def web_url(self) -> str:
        """Where people sign in: github.com, or the Enterprise host."""
        if self.api_url.endswith("/api/v3"):
            return self.api_url.removesuffix("/api/v3")
        return self.api_url.replace("://api.", "://", 1)

    @property
    def graphql_url(self) -> str:
        return f"{self.api_url.removesuffix('/v3')}/graphql"

    def using(self, token: SecretStr | None, login: str | None = None) -> "GitHubSession":
        """`login` names the token's account. An installation token needs it: it cannot ask for its own."""
        return GitHubSession(self, token, login)

    async def close(self) -> None:
        await self.transport.connections.aclose()

    async def send(
        self,
        token: SecretStr | None,
        method: str,
        path: str,
        body: object,
        headers: Mapping[str, str],
        *,
        repeatable: bool,
        keep_reserve: bool = False,
    ) -> httpx.Response:
        """Holds a rate-limited token back until its time is up: GitHub bans clients that keep asking."""
        secret = token.get_secret_value() if token else ""
        is_graphql = path == GRAPHQL  # it has an hourly limit of its own
        key = fingerprint(token) + (GRAPHQL if is_graphql else "")
        until = max(self._limited_until.get(key, 0), self._low_until.get(key, 0) if keep_reserve else 0)
        if (wait := until - time.monotonic()) > 0:
            raise NotSent(GitHubCause.RATE_LIMIT, retry_after=wait)
        if not (secret.isascii() and secret.isprintable()):
            raise Refused(GitHubCause.BAD_TOKEN)
        headers = {"X-GitHub-Api-Version": API_VERSION, **headers}
        if secret:
            headers["Authorization"] = f"Bearer {secret.strip()}"
        url = self.graphql_url if is_graphql else self.api_url + path
        try:
            reply = await self.transport.send(method, url, headers, body, repeatable=repeatable)
        except NotSent as failure:
            if failure.retry_after:
                _hold(self._limited_until, key, failure.retry_after)
            raise
        if seconds := _seconds_in_reserve(reply):
            _hold(self._low_until, key, seconds)
        return reply


class GitHubSession:
    """Calls GitHub as one token.

    Paths start with a slash. A read fails with NotSent or Refused; only a write can be Uncertain.
    """

    def __init__(self, github: GitHub, token: SecretStr | None, login: str | None) -> None:
        self.github = github
        self.token = token
        self._login = login
        self._home: str | None = None
        self.has_moved = False
        self.keeps_reserve = False  # for background work: its reads stop while the hourly limit runs low

    def within(self, repository_id: int) -> Self:
        """Lets reads follow this repository through a rename. A redirect to any other is still refused."""
        self._home = f"{self.github.api_url}/repositories/{repository_id}/".lower()
        return self

    async def login(self) -> str:
        """The account that this session's writes appear under."""
        if self._login is None:
            self._login = (await self.get("/user", Account)).login
        return self._login

    async def get(self, path: str, shape: type[T], query: Query | None = None, *, follow: bool = False) -> T:
        """`follow` takes a redirect to any repository, for a call that asks where one is."""
        reply = await self._read(_with_query(path, query))
        if follow and reply.has_redirect_location:
            reply = await self._read(self._own_path(reply.headers["location"]))
        return _parse(_expect(reply, 200), shape)

    async def get_if_changed(
        self,
        path: str,
        shape: type[T],
        etag: str | None,
        query: Query | None = None,
        *,
        key: str | None = None,
    ) -> Tagged[T] | None:
        """None if `etag` is still current, which costs nothing of the rate limit."""
        reply = await self._read(_with_query(path, query), {"If-None-Match": etag} if etag else {})
        if reply.status_code == 304:
            return None
        return Tagged(
            _parse(_expect(reply, 200), shape, key=key), reply.headers.get("etag"), "next" in reply.links
        )

    async def pages(
        self, path: str, item: type[T], query: Query | None = None, *, key: str | None = None
    ) -> AsyncIterator[T]:
        """Every item, fetching a page only when it is reached. `key` names a list wrapped in an object."""
        path = _with_query(path, {"per_page": PAGE_SIZE, **(query or {})})
        while True:
            reply = _expect(await self._read(path), 200)
            items: list[T] = _parse(reply, list[item], key=key)  # type: ignore[valid-type]
            for found in items:
                yield found
            if "next" not in reply.links:
                return
            path = self._own_path(reply.links["next"]["url"])

    async def write(
        self,
        method: Method,
        path: str,
        body: object = None,
        expect: int | tuple[int, ...] = 201,
        *,
        repeatable: bool = False,
    ) -> Written:
        """Sends a write. `repeatable` marks one that does no harm twice, and so is never Uncertain."""
        reply = await self.github.send(self.token, method, path, body, {}, repeatable=repeatable)
        if reply.status_code not in (expect if isinstance(expect, tuple) else (expect,)):
            raise failure_of(reply, repeatable=repeatable)
        return Written(reply, repeatable)

    async def download_address(self, path: str) -> str:
        """The signed address to which GitHub redirects a download."""
        return _expect(await self._read(path), 302).headers["location"]

    async def _read(self, path: str, headers: Mapping[str, str] | None = None) -> httpx.Response:
        send = partial(
            self.github.send,
            self.token,
            "GET",
            body=None,
            headers=headers or {},
            repeatable=True,
            keep_reserve=self.keeps_reserve,
        )
        reply = await send(path)
        if (
            self._home
            and reply.has_redirect_location
            and reply.headers["location"].lower().startswith(self._home)
        ):
            self.has_moved = True
            return await send(self._own_path(reply.headers["location"]))
        return reply

    def _own_path(self, url: str) -> str:
        root = self.github.api_url
        if not url.lower().startswith(root.lower() + "/"):
            raise Refused(GitHubCause.MOVED)
        return url[len(root) :]


def fingerprint(token: SecretStr | None) -> str:
    """Tells tokens apart without revealing them."""
    return hashlib.sha256(token.get_secret_value().encode() if token else b"").hexdigest()[:24]


def _hold(held: dict[str, float], key: str, seconds: float) -> None:
    now = time.monotonic()
    for expired in [other for other, until in held.items() if until <= now]:
        del held[expired]
    held[key] = now + seconds


def _seconds_in_reserve(reply: httpx.Response) -> float:
    """The time until the hourly limit resets, if no more than the reserve is left of it."""
    try:
        left, limit, reset = (int(reply.headers[f"x-ratelimit-{n}"]) for n in ("remaining", "limit", "reset"))
    except (KeyError, ValueError):  # an Enterprise server can have no limit
        return 0
    return max(reset - time.time(), 0) if left <= limit * RESERVE else 0


def _with_query(path: str, query: Query | None) -> str:
    values = {
        name: value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else value
        for name, value in (query or {}).items()
        if value is not None
    }
    return f"{path}?{urlencode(values)}" if values else path


def _expect(reply: httpx.Response, status: int) -> httpx.Response:
    if reply.status_code != status:
        raise failure_of(reply, repeatable=True)
    return reply


def _parse(reply: httpx.Response, shape: type[T], *, key: str | None = None, repeatable: bool = True) -> T:
    try:
        data = decode(reply.content)
        return validate(data[key] if key else data, shape)
    except (ValueError, KeyError, TypeError):
        raise unanswered(repeatable) from None
