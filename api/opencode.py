"""The registration API, for a script or plugin that gives an OpenCode server on this machine a topic."""

import base64
import contextlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from activities.desk import Desk
from activities.opencode import registration
from activities.opencode.mode import Mode
from api.dependencies import CurrentDesk
from infra.db import opencode
from models.failures import Problem
from models.opencode_cards import topic_url
from models.opencode_rows import Binding, Registration
from models.rows import now

_BODY_BYTES = 16_384
# A browser sends one of the first two with any call that a page makes; a proxy adds one of the rest.
_NOT_DIRECT = (
    "origin",
    "sec-fetch-site",
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-real-ip",
    "via",
)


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
    length = request.headers.get("content-length", "")
    if request.method == "POST" and not (length.isdecimal() and int(length) <= _BODY_BYTES):
        raise HTTPException(413, f"The body needs a Content-Length of {_BODY_BYTES} bytes at most.")


def _is_local_script(request: Request) -> bool:
    # The Host header gives away a page whose own name was pointed at 127.0.0.1.
    addresses = (request.client.host if request.client else "", request.url.hostname or "")
    is_browser = request.headers.get("user-agent", "").startswith("Mozilla/")
    return (
        all(map(_is_loopback, addresses))
        and not is_browser
        and not any(name in request.headers for name in _NOT_DIRECT)
    )


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    return host == "localhost"


class _GuardedRoute(APIRoute):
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
                status, error = (
                    400,
                    "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in invalid.errors()),
                )
            return JSONResponse({"success": False, "error": error}, status)

        return guarded


router = APIRouter(prefix="/api", tags=["OpenCode registration"], route_class=_GuardedRoute)
_Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1024, pattern=r"^[^\x00-\x1f]+$")]


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("it should be an absolute path")
    return str(PurePosixPath(path))


class _Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Project(_Body):
    project_path: Annotated[_Line, AfterValidator(_absolute)]


class RegisterRequest(Project):
    project_name: _Line
    opencode_port: int = Field(ge=1, le=65535, description="on 127.0.0.1")
    session_id: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^ses[\w-]{1,100}$")]
    enable_streaming: bool = True


class Done(_Body):
    success: bool = True


class Registered(Done):
    topic_id: int
    topic_url: str


class RegisteredInstance(_Body):
    registered: bool = True
    project_path: str
    project_name: str
    opencode_port: int | None
    session_id: str | None
    topic_id: int
    topic_url: str
    registered_at: datetime
    last_activity_at: datetime


class NotRegistered(_Body):
    registered: bool = False


class RegisteredInstances(_Body):
    instances: list[RegisteredInstance]


class RegistrationHealth(_Body):
    status: str = "ok"
    external_instances: int
    timestamp: datetime


@router.post("/register")
async def register(desk: CurrentDesk, body: RegisterRequest) -> Registered:
    """Creates the project's topic. A repeat returns the same one, and takes over a new port or session."""
    wanted = Registration(
        folder=body.project_path,
        name=body.project_name,
        port=body.opencode_port,
        session_id=body.session_id,
        streaming=body.enable_streaming,
    )
    binding = await registration.register(desk, wanted)
    return Registered(topic_id=binding.topic_id, topic_url=topic_url(binding.address))


@router.post("/unregister")
async def unregister(desk: CurrentDesk, body: Project) -> Done:
    """Disconnects the project's topic, which is kept."""
    if not await registration.unregister(desk, body.project_path):
        raise HTTPException(404, "Not registered")
    return Done()


@router.get("/status/{path:path}")
async def registration_status(desk: CurrentDesk, path: str) -> RegisteredInstance | NotRegistered:
    """`path` is the project's path in base64, of either alphabet, or percent-encoded."""
    folder = _decoded(path)
    return next((each for each in await _instances(desk) if each.project_path == folder), NotRegistered())


@router.get("/instances")
async def registered_instances(desk: CurrentDesk) -> RegisteredInstances:
    return RegisteredInstances(instances=await _instances(desk))


@router.get("/health")
async def registration_health(desk: CurrentDesk) -> RegistrationHealth:
    return RegistrationHealth(external_instances=len(await _instances(desk)), timestamp=now())


def _decoded(path: str) -> str:
    try:
        # The base64 of an absolute path begins with L, never with a slash.
        return _absolute(
            path if path.startswith("/") else base64.urlsafe_b64decode(path + "==").decode().strip()
        )
    except ValueError:
        raise Problem(
            "The last part of the address should be the project's absolute path in base64."
        ) from None


async def _instances(desk: Desk) -> list[RegisteredInstance]:
    async with desk.db.transaction() as tx:
        return list(map(_describe, await opencode.registered(tx)))


def _describe(binding: Binding) -> RegisteredInstance:
    return RegisteredInstance(
        project_path=binding.folder or "",
        project_name=binding.name,
        opencode_port=binding.port,
        session_id=binding.session_id,
        topic_id=binding.topic_id,
        topic_url=topic_url(binding.address),
        registered_at=binding.created_at,
        last_activity_at=binding.used_at,
    )
