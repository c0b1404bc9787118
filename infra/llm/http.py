"""HTTP for model providers. Each request is sent once, and its reply is read within a size limit."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

import httpx2
from openai import APIConnectionError, AsyncOpenAI, AsyncStream, Omit, RequestOptions
from pydantic import SecretStr, ValidationError

from infra.llm.errors import failure_of
from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.providers.completions import ModelApi, ModelCause

if TYPE_CHECKING:
    from infra.llm.anthropic_sdk import AnthropicSdk

_ERROR_BYTES = 16_384
_NEVER_LEFT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_Unread = AsyncStream[object]


class Form(NamedTuple):
    fields: dict[str, str]
    files: dict[str, tuple[str, bytes]]


class _Sdk(AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | Omit]:
        # The SDK's own would carry this process's OPENAI_* variables to every workspace's provider.
        return {"User-Agent": "RepoDesk", "Accept-Encoding": "identity"}


class ProviderHttp:
    def __init__(self, silence_seconds: float) -> None:
        self._closing_servers: set[bytes] = set()
        self._timeout = httpx2.Timeout(silence_seconds, connect=10)
        self._pool = httpx2.AsyncClient(
            follow_redirects=False,
            # Many servers drop an idle connection at 5 s, and a request that meets that is uncertain.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=4),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # workspaces share this pool
            event_hooks={"request": [self._avoid_reuse], "response": [self._note_server, _raise_for_status]},
        )
        self._sdk = _Sdk(
            api_key="set for each request",
            base_url="https://set-for-each-request.invalid",
            max_retries=0,
            timeout=self._timeout,
            http_client=self._pool,
        )
        self._anthropic: AnthropicSdk | None = None

    async def close(self) -> None:
        await self._sdk.close()

    async def anthropic(self) -> "AnthropicSdk":
        if self._anthropic is None:  # in a thread, so that leases are renewed meanwhile
            module = await asyncio.to_thread(import_module, "infra.llm.anthropic_sdk")
            self._anthropic = module.AnthropicSdk(self._pool, self._timeout)
        return self._anthropic

    @asynccontextmanager
    async def request(
        self,
        url: str,
        key: SecretStr,
        body: bytes | Form | None = None,
        headers: Mapping[str, str] | None = None,
        api: ModelApi = ModelApi.CHAT,
    ) -> AsyncIterator[httpx2.Response]:
        """A successful response, not yet read: to a POST of `body`, or to a GET if there is none."""
        try:
            if api is ModelApi.MESSAGES and not isinstance(body, Form):
                response = await (await self.anthropic()).send(url, _checked(key), body, headers or {})
            else:
                response = (await self._send(url, key, body, headers or {})).response
            try:
                yield response
            finally:
                await response.aclose()
        except APIConnectionError as error:
            raise _network_failure(error.__cause__) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise _network_failure(error) from None
        except ValidationError:
            raise Uncertain(ModelCause.SERVER_ERROR) from None

    async def _note_server(self, response: httpx2.Response) -> None:
        """llama.cpp promises keep-alive and then closes after a stream, under the next request."""
        if response.headers.get("server") == "llama.cpp":
            self._closing_servers.add(response.url.netloc)

    async def _avoid_reuse(self, request: httpx2.Request) -> None:
        if request.url.netloc in self._closing_servers:
            request.headers["Connection"] = "close"

    def _send(
        self, url: str, key: SecretStr, body: bytes | Form | None, headers: Mapping[str, str]
    ) -> Awaitable[_Unread]:
        # The SDK's typed methods cost more CPU than all the rest of a call: see bench/README.md.
        content_type = "multipart/form-data" if isinstance(body, Form) else "application/json"
        options = RequestOptions(
            headers={**headers, "Authorization": _authorization(key), "Content-Type": content_type}
        )
        if body is None:
            return self._sdk.get(url, cast_to=object, options=options, stream=True, stream_cls=_Unread)
        post = partial(self._sdk.post, url, cast_to=object, options=options, stream=True, stream_cls=_Unread)
        sent = post(body=body.fields, files=body.files) if isinstance(body, Form) else post(content=body)
        return cast(Awaitable[_Unread], sent)


async def read_at_most(response: httpx2.Response, limit: int) -> bytes:
    """The body, which a longer one is cut to."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return bytes(body[:limit])


def address(base_url: str, path: str, api: ModelApi = ModelApi.CHAT) -> str:
    root, mark, query = base_url.partition("?")
    root = root.rstrip("/")
    if api is ModelApi.MESSAGES:  # its base URL is usually written without the version
        root = root.removesuffix("/v1") + "/v1"
    if path == "responses" and "/openai/deployments/" in root:  # Azure serves it only for the whole resource
        return f"{root.partition('/openai/deployments/')[0]}/openai/v1/responses"
    return f"{root}/{path}{mark}{query}"


def site_address(base_url: str, path: str) -> str:
    """The address of a server's own route, beside its OpenAI-compatible ones."""
    return address(base_url.partition("?")[0].rstrip("/").removesuffix("/v1"), path)


async def _raise_for_status(response: httpx2.Response) -> None:
    """Runs before the SDK sees the response, because the SDK would read an error of any size."""
    if not response.is_success:
        said = await read_at_most(response, _ERROR_BYTES)
        raise failure_of(response.status_code, said.decode(errors="replace"), response.headers)


def _authorization(key: SecretStr) -> str | Omit:
    return f"Bearer {value}" if (value := _checked(key)) else Omit()


def _checked(key: SecretStr) -> str:
    value = key.get_secret_value().strip()
    if not (value.isascii() and value.isprintable()):
        raise Refused(ModelCause.BAD_KEY)
    return value


def _network_failure(error: BaseException | None) -> CallFailed:
    if isinstance(error, httpx2.InvalidURL | httpx2.UnsupportedProtocol):
        return Refused(ModelCause.NOT_AN_API)
    if isinstance(error, _NEVER_LEFT):
        return NotSent(ModelCause.UNREACHABLE)
    if isinstance(error, httpx2.TimeoutException):
        return Uncertain(ModelCause.TIMEOUT)
    return Uncertain(ModelCause.CUT_SHORT)
