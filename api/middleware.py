"""Middleware that limits each request's body before it is parsed, and keeps admin pages out of caches."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPERATORS = ("/api/admin", "/admin")
_USUAL_LIMIT = 2**20, "1 MiB"
_LIMITS = {
    "/webhooks/github": (25 * 2**20, "25 MiB"),  # GitHub sends nothing larger
    **dict.fromkeys(("/api/register", "/api/unregister"), (16_384, "16384 bytes")),
}


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            receive = _bounded(scope, receive)
            send = _private(send) if scope["path"].startswith(_OPERATORS) else send
        await self._app(scope, receive, send)


def _bounded(scope: Scope, receive: Receive) -> Receive:
    """Wraps `receive` to refuse a body that is too large. Starlette's own error does not name the limit."""
    limit, in_words = _LIMITS.get(scope["path"], _USUAL_LIMIT)
    declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

    async def receive_bounded() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            if (received := received + len(message.get("body", b""))) <= limit:
                return message
        raise HTTPException(413, f"The request's body is larger than {in_words}.")

    return receive_bounded


def _private(send: Send) -> Send:
    async def send_private(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Cache-Control", "no-store")
            headers.setdefault("X-Content-Type-Options", "nosniff")
        await send(message)

    return send_private
