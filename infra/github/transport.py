"""Sends one request over shared connections, never twice, and says what a failure means."""

import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from githubkit import GitHubCore, UnauthAuthStrategy
from githubkit.exception import RequestError, RequestFailed

from infra.bounded import read_whole
from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.github.types import GitHubCause

SECONDARY_LIMIT_WAIT = 60.0
REPLY_BYTES = 32 * 2**20

_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_REFUSALS = {
    401: GitHubCause.BAD_TOKEN,
    403: GitHubCause.FORBIDDEN,
    404: GitHubCause.NOT_FOUND,
    410: GitHubCause.GONE,
    451: GitHubCause.FORBIDDEN,
}


class _TooLarge(Exception):
    pass


class _Connections(httpx.AsyncClient):
    async def open(self, request: httpx.Request) -> httpx.Response:
        return await super().send(request, stream=True)

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        """The reply, unpacked and read within the limit."""
        async with aclosing(await self.open(request)) as reply:
            content = await read_whole(REPLY_BYTES, reply.aiter_bytes(), _TooLarge)
        reply.headers.pop("content-encoding", None)
        return httpx.Response(reply.status_code, headers=reply.headers, content=content, request=request)


class Transport(GitHubCore[UnauthAuthStrategy]):
    def __init__(self, api_url: str, timeout: float) -> None:
        super().__init__(
            UnauthAuthStrategy(),
            base_url=api_url,
            user_agent="RepoDesk",
            timeout=timeout,
            auto_retry=False,
            http_cache=False,
            follow_redirects=False,
        )
        # Every workspace shares these connections, so no cookie may pass from one call to the next.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self.connections = _Connections(**self._get_client_defaults(), cookies=no_cookies)

    async def download(self, url: str) -> AsyncGenerator[bytes, None]:
        """Streams a signed address on GitHub's storage. It is sent no token, and no redirect is followed."""
        if not url.startswith(("https://", f"{self.config.base_url.scheme}://")):
            raise Refused(GitHubCause.MOVED)
        try:
            request = self.connections.build_request("GET", url, headers={"Accept": "*/*"})
            async with aclosing(await self.connections.open(request)) as reply:
                if reply.status_code != 200:
                    raise unanswered(True) if reply.is_server_error else Refused(GitHubCause.GONE)
                async for chunk in reply.aiter_bytes():
                    yield chunk
        except (httpx.HTTPError, httpx.InvalidURL):
            raise unanswered(True) from None

    @asynccontextmanager
    async def get_async_client(self) -> AsyncGenerator[httpx.AsyncClient, None]:
        # githubkit would open a new connection for each call made outside its `async with` block.
        yield self.connections

    async def send(
        self, method: str, url: str, headers: Mapping[str, str], body: object = None, *, repeatable: bool
    ) -> httpx.Response:
        """A reply below 400. A `repeatable` call changes nothing, so it is never Uncertain."""
        try:
            return (await self.arequest(method, url, headers=dict(headers), json=body)).raw_response
        except RequestFailed as failed:
            raise failure_of(failed.response.raw_response, repeatable=repeatable) from None
        except RequestError as error:
            if repeatable and isinstance(error.exc, _TooLarge):
                raise Refused(GitHubCause.TOO_LARGE) from None
            raise unanswered(repeatable or isinstance(error.exc, _NEVER_LEFT)) from None


def unanswered(repeatable: bool) -> CallFailed:
    return NotSent(GitHubCause.UNREACHABLE) if repeatable else Uncertain(GitHubCause.NO_REPLY)


def failure_of(reply: httpx.Response, *, repeatable: bool) -> CallFailed:
    """What a reply with any status but the expected one means."""
    if (wait := _rate_limit_wait(reply)) is not None:
        return NotSent(GitHubCause.RATE_LIMIT, retry_after=wait)
    if reply.has_redirect_location:
        return Refused(GitHubCause.MOVED)
    if reply.status_code == 400 and "device_flow_disabled" in reply.text:
        return Refused(GitHubCause.DEVICE_FLOW_OFF)
    if reply.status_code == 403 and "x-github-sso" in reply.headers:
        return Refused(GitHubCause.SSO_REQUIRED)
    if reply.is_client_error:
        return Refused(_REFUSALS.get(reply.status_code, GitHubCause.INVALID))
    return unanswered(repeatable)


def _rate_limit_wait(reply: httpx.Response) -> float | None:
    if reply.status_code == 422 and "was submitted too quickly" in reply.text:
        return SECONDARY_LIMIT_WAIT
    if reply.status_code not in (403, 429):
        return None
    if "retry-after" in reply.headers:
        return float(reply.headers["retry-after"])
    if reply.headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in reply.headers:
        return max(1.0, float(reply.headers["x-ratelimit-reset"]) - time.time())
    # A secondary limit may come with neither header.
    if reply.status_code == 429 or "rate limit" in reply.text:
        return SECONDARY_LIMIT_WAIT
    return None
