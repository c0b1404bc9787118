"""OpenCode's event stream: it reconnects, reports gaps, and raises when reconnecting keeps failing."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from infra.opencode.client import OpenCodeClient
from infra.opencode.wire import Connected, Event, Interrupted
from models.failures import CallFailed, Uncertain
from models.opencode.types import OpenCodeCause

RECONNECT_DELAYS = (1.0, 2.0, 4.0, 8.0, 15.0)


async def follow(
    client: OpenCodeClient, delays: Sequence[float] = RECONNECT_DELAYS
) -> AsyncGenerator[Event, None]:
    """Yields events across reconnects, each opening with `Connected`. Raises when `delays` run out."""
    failures = 0
    while True:
        with suppress(CallFailed):
            async with aclosing(client.events()) as events:
                async for event in events:
                    if isinstance(event, Connected):
                        failures = 0
                    yield event
        if failures == len(delays):
            raise Uncertain(OpenCodeCause.STREAM_LOST)
        yield Interrupted()
        await asyncio.sleep(delays[failures])
        failures += 1
