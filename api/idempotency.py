"""Idempotency keys over HTTP: the admin API's `Idempotency-Key` header, and the key in each panel form."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from activities.operators.credentials import recognize
from activities.operators.idempotency import run_once
from api.dependencies import SESSION_COOKIE
from api.problems import explain
from models.failures import Invalid
from models.idempotency import StoredResponse
from models.operators.tables import CredentialKind

HEADER = "Idempotency-Key"
_ROOT = "/api/admin/"
_WRITES = ("POST", "PUT", "PATCH", "DELETE")


async def answer_once(
    request: Request, key: str, answer: Callable[[], Awaitable[Response]], *, is_public: bool = False
) -> Response:
    """Handles a request at most once under its idempotency key.

    A public request has no credential, so a digest of the request, with its secrets, takes that place.
    """
    if not re.fullmatch(r"[ -~]{1,255}", key):
        raise Invalid(HEADER, "An idempotency key should be 1 to 255 printable ASCII characters.")
    digest = await request_digest(request)
    if (credential := digest if is_public else await _valid_credential(request)) is None:
        return await answer()  # which refuses it, so a revoked token gets no earlier response

    async def write() -> StoredResponse:
        first = await answer()
        return StoredResponse(
            request_digest=digest, status=first.status_code, headers=first.raw_headers, body=bytes(first.body)
        )

    stored = await run_once(request.app.state.desk.db, json.dumps([credential, key]), write)
    if stored.request_digest != digest:
        raise Invalid(HEADER, "That idempotency key was used for a different request. Send a new one.")
    return _response(stored.status, stored.headers, stored.body)


async def request_digest(request: Request) -> str:
    target = f"{request.method} {request.url.path}?{request.url.query}\n"
    return hashlib.sha256(target.encode(errors="replace") + await request.body()).hexdigest()


async def _valid_credential(request: Request) -> str | None:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    kind, secret = (
        (CredentialKind.TOKEN, token)
        if scheme.lower() == "bearer"
        else (CredentialKind.SESSION, request.cookies.get(SESSION_COOKIE, ""))
    )
    async with request.app.state.desk.db.transaction() as tx:
        return secret if await recognize(tx, kind, secret) else None


def _response(status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> Response:
    response = Response(body, status)
    response.raw_headers = list(headers)
    return response


class IdempotencyMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_write = scope.get("method") in _WRITES and scope["path"].startswith(_ROOT)
        if not is_write or (key := Headers(scope=scope).get(HEADER)) is None:
            await self._app(scope, receive, send)
            return
        request, is_claim = Request(scope, receive), scope["path"] == f"{_ROOT}claim"
        try:
            response = await answer_once(request, key, lambda: self._answer(request), is_public=is_claim)
        except Exception as error:  # the application's own handlers are further in
            response = await explain(request, error)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        sent: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": await request.body()}

        async def send(message: Message) -> None:
            sent.append(message)

        try:
            await self._app(request.scope, receive, send)
        except Exception as error:
            return await explain(request, error)
        start, *parts = sent
        return _response(start["status"], start["headers"], b"".join(part.get("body", b"") for part in parts))
