"""Authentication for the registration API: its key, or without one, only a script on this machine."""

import contextlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from activities.desk import Desk
from activities.opencode.mode import Mode
from models.failures import Problem

_FROM_A_PAGE = ("origin", "sec-fetch-site")
_FROM_A_PROXY = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


def _admit(request: Request) -> None:
    desk: Desk = request.app.state.desk
    mode = desk.shared(Mode)
    if not mode.enabled:
        raise HTTPException(404, "OpenCode is turned off. OPENCODE_ENABLED=true turns it on.")
    if key := mode.settings.api_key:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = request.headers.get("x-api-key") or (bearer if scheme.lower() == "bearer" else "")
        if not hmac.compare_digest(given.strip().encode("latin-1"), key.get_secret_value().encode()):
            raise HTTPException(401, "Send API_KEY as X-API-Key or as a bearer token.")
    elif desk.settings.public_url or not _is_local_script(request):
        raise HTTPException(
            403, "Set API_KEY to use this API from a browser, another machine or behind a proxy."
        )


def _is_local_script(request: Request) -> bool:
    # The Host header gives away a page whose own name was pointed at 127.0.0.1.
    addresses = (request.client.host if request.client else "", request.url.hostname or "")
    is_browser = request.headers.get("user-agent", "").startswith("Mozilla/")
    return (
        all(map(_is_loopback, addresses))
        and not is_browser
        and not any(name in request.headers for name in _FROM_A_PAGE + _FROM_A_PROXY)
    )


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    return host == "localhost"


class AuthenticatedRoute(APIRoute):
    """Checks the caller before the body is read, and reports each failure as `{"error": …}`."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                _admit(request)
                return await handle(request)
            except HTTPException as refusal:
                status, error = refusal.status_code, refusal.detail
            except Problem as problem:
                status, error = 400, str(problem)
            except RequestValidationError as invalid:
                faults = (f"{each['loc'][-1]}: {each['msg']}" for each in invalid.errors())
                status, error = 400, "; ".join(faults)
            return JSONResponse({"success": False, "error": error}, status)

        return guarded
