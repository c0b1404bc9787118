"""The load balancer between Telegram and the API processes, which now and then repeats an update."""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence
from typing import Self

import aiohttp
from aiohttp import web

from demo.standin import StandIn

_DOUBLE_EVERY = 25
_SECRET = "X-Telegram-Bot-Api-Secret-Token"


class Front(StandIn):
    """A fault's operation is `update`. One that strikes `after` makes Telegram deliver the update again."""

    def __init__(self, ports: Sequence[int]) -> None:
        super().__init__()
        self._ports = ports
        self._turns = itertools.count()
        self.doubled = 0  # updates that went to every process at once
        self.app.router.add_post("/{path:.*}", self._take)

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession()
        return await super().__aenter__()

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        await self._http.close()

    async def _take(self, request: web.Request) -> web.StreamResponse:
        update = await request.json()

        async def forward() -> web.Response:
            turn = next(self._turns)
            ports = [self._ports[turn % len(self._ports)]] if turn % _DOUBLE_EVERY else self._ports
            self.doubled += len(ports) > 1
            statuses = await asyncio.gather(*(self._post(port, request, update) for port in ports))
            return web.Response(status=min(statuses))

        return await self.serve("update", request, update, forward)

    async def _post(self, port: int, request: web.Request, update: object) -> int:
        url, headers = f"http://127.0.0.1:{port}{request.path}", {_SECRET: request.headers[_SECRET]}
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with self._http.post(url, json=update, headers=headers) as response:
                return response.status
        return 502
