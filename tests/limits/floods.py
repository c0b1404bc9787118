"""Replies that no honest service would send."""

import contextlib
from dataclasses import dataclass

from aiohttp import web

from demo.standin import Fault


@dataclass
class Endless(Fault):
    """The same bytes again and again, until the reader hangs up."""

    chunk: bytes
    content_type: str = "text/event-stream"

    async def strike(self, request):
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            while True:
                await response.write(self.chunk)
        return response
