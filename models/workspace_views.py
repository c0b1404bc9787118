"""Workspaces, members and groups as operators see and change them."""

import zoneinfo
from datetime import datetime
from functools import cache
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field

from models.access import Role
from models.parts import RichMode
from models.resources import Change, Input, Label, UserId, View


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def zone_name(typed: str) -> str:
    try:
        return _zones()["_".join(typed.lower().split())]
    except KeyError:
        raise ValueError("That is no time zone that I know. Use a name like Europe/Berlin or UTC.") from None


Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Zone = Annotated[str, AfterValidator(zone_name)]
# Shorter than any id, so that a path can hold either.
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=30), Lowered]


class WorkspaceView(View):
    id: UUID
    slug: str
    name: str
    paused: bool
    timezone: str
    rich_messages: RichMode | None
    version: int
    created_at: datetime


class NewWorkspace(Input):
    name: Label
    slug: Slug | None = Field(None, description="A short name for paths. Made from the name if left out.")
    timezone: Zone = "UTC"


class WorkspaceChange(Change):
    name: Label | None = None
    paused: bool | None = None
    timezone: Zone | None = None
    rich_messages: RichMode | None = Field(None, description="Null follows TELEGRAM_RICH_MESSAGES.")


class MemberView(View):
    id: UUID
    user_id: int
    name: str
    role: Role
    from_settings: bool = Field(description="Set by TELEGRAM_ALLOWED_USERS, and so locked here.")
    version: int
    created_at: datetime


class NewMember(Input):
    user_id: UserId
    role: Annotated[Role, Lowered] = Role.MEMBER
    name: Label | None = None


class MemberChange(Change):
    role: Annotated[Role, Lowered] | None = None
    name: Label | None = None
