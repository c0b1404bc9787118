"""The registration API, for a script or plugin that gives an OpenCode server on this machine a topic."""

import base64
from datetime import datetime
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from activities.desk import Desk
from activities.opencode import registration
from api.dependencies import CurrentDesk
from api.opencode_auth import AuthenticatedRoute
from infra.db import opencode
from models.failures import Problem
from models.opencode.tables import Binding, Registration
from models.opencode.texts import topic_url
from models.rows import now

router = APIRouter(prefix="/api", tags=["OpenCode registration"], route_class=AuthenticatedRoute)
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
