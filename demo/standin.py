"""What the stand-ins share: a loopback server, waiting for its state, and faults on demand."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from aiohttp import web

T = TypeVar("T")
Payload = Mapping[str, Any]


@dataclass(kw_only=True)
class Fault:
    """Strikes the next `times` calls that `when` selects: before they are carried out, or `after`."""

    after: bool = False
    times: int = 1
    when: Callable[[Payload], bool] = lambda payload: True
    reached: asyncio.Event = field(default_factory=asyncio.Event)

    async def strike(self, request: web.Request) -> web.StreamResponse | None:
        """The reply to give instead of the real one, if any."""
        raise NotImplementedError


@dataclass
class Answer(Fault):
    status: int
    body: object = None
    headers: Mapping[str, str] = field(default_factory=dict)

    async def strike(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(self.body, status=self.status, headers=self.headers)


@dataclass
class HangUp(Fault):
    async def strike(self, request: web.Request) -> web.StreamResponse:
        if request.transport:
            request.transport.abort()
        return web.Response()


@dataclass
class Hold(Fault):
    released: asyncio.Event = field(default_factory=asyncio.Event)

    async def strike(self, request: web.Request) -> None:
        await self.released.wait()


F = TypeVar("F", bound=Fault)


class StandIn:
    def __init__(self, port: int = 0) -> None:
        self.app = web.Application(client_max_size=64 * 2**20)
        self.port = port
        self._faults: list[tuple[str, Fault]] = []
        self._changed = asyncio.Event()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def __aenter__(self) -> Self:
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def inject(self, operation: str, fault: F) -> F:
        self._faults.append((operation, fault))
        return fault

    def clear_faults(self) -> None:
        self._faults.clear()

    def changed(self) -> None:
        """Wakes everyone in `until`. Call it after changing state outside `serve`."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], T | None], timeout: float | None = 60) -> T:
        """The first true value of `condition`."""
        async with asyncio.timeout(timeout):
            while not (found := condition()):
                await self._changed.wait()
        return found

    async def serve(
        self,
        operation: str,
        request: web.Request,
        payload: Payload,
        carry_out: Callable[[], Awaitable[web.StreamResponse]],
    ) -> web.StreamResponse:
        """Carries out one call, through whichever fault is waiting for it."""
        fault = self._take_fault(operation, payload)
        response = None
        if fault is None or fault.after:
            response = await self._run(carry_out)
        if fault is not None:
            fault.reached.set()
            if (instead := await fault.strike(request)) is not None:
                return instead
        return await self._run(carry_out) if response is None else response

    async def _run(self, carry_out: Callable[[], Awaitable[web.StreamResponse]]) -> web.StreamResponse:
        try:
            return await carry_out()
        finally:
            self.changed()

    def _take_fault(self, operation: str, payload: Payload) -> Fault | None:
        for name, fault in self._faults:
            if name == operation and fault.times > 0 and fault.when(payload):
                fault.times -= 1
                return fault
        return None
