"""HTTP to one project on one OpenCode server, always on loopback. No call is retried."""

import base64
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiohttp

from infra.bounded import read_whole
from infra.opencode import wire
from models.failures import NotSent, Refused, Uncertain
from models.opencode.types import OpenCodeCause

T = TypeVar("T")

EVENT_BYTES = 64 * 2**20  # one can hold a prompt's files, in base64
REPLY_BYTES = 4 * EVENT_BYTES
# The first call to a project loads its configuration and plugins, which can take this long.
_CALL = aiohttp.ClientTimeout(total=60)
# Replies that are too large, or not OpenCode's: another program may hold the port.
_GARBLED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_REFUSALS = {401: OpenCodeCause.BAD_PASSWORD, 404: OpenCodeCause.NOT_FOUND}


def open_http() -> aiohttp.ClientSession:
    """An HTTP client without keep-alive: on a dead connection, an unsent call would look uncertain."""
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True, limit=0))


class Transport:
    def __init__(self, http: aiohttp.ClientSession, port: int, folder: str, password: str | None) -> None:
        self.port = port
        self.folder = folder
        self._http = http
        credentials = base64.b64encode(f"opencode:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {credentials}"} if password else {}

    async def _call(
        self,
        method: str,
        path: str,
        read: Callable[[Any], T],
        *,
        body: wire.Json | None = None,
        query: Mapping[str, str] | None = None,
        limit: aiohttp.ClientTimeout = _CALL,
    ) -> T:
        async with self._request(method, path, limit, body, query) as response:
            content = await read_whole(REPLY_BYTES, response.content.iter_any(), ValueError)
            return read(json.loads(content or b"null"))

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        path: str,
        limit: aiohttp.ClientTimeout,
        body: wire.Json | None = None,
        query: Mapping[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._http.request(
                method,
                f"http://127.0.0.1:{self.port}{path}",
                params={"directory": self.folder, **(query or {})},
                json=body,
                headers=self._headers,
                timeout=limit,
                allow_redirects=False,
            ) as response:
                if response.status >= 500:
                    raise Uncertain(OpenCodeCause.NO_REPLY)
                if response.status >= 300:
                    raise Refused(_REFUSALS.get(response.status, OpenCodeCause.BAD_REQUEST))
                yield response
        except aiohttp.ClientConnectorError:
            raise NotSent(OpenCodeCause.UNREACHABLE) from None
        except (aiohttp.ClientError, TimeoutError, *_GARBLED):
            raise Uncertain(OpenCodeCause.NO_REPLY) from None
