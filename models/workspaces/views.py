"""Workspaces, members and groups as operators see and change them."""

import zoneinfo
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from models.access import Role
from models.resources import Change, Input, Label, UserId, Version, View
from models.telegram.parts import RichMode
from models.workspaces.invitations import InvitationKind


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def zone_name(typed: str) -> str:
    try:
        return _zones()["_".join(typed.lower().split())]
    except KeyError:
        raise ValueError("That is no time zone that I know. Use a name like Europe/Berlin or UTC.") from None


Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
AnyRole = Annotated[Role, Lowered]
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
    paused: bool = Field(False, description="Keep it paused until it is activated.")


class WorkspaceChange(Change):
    name: Label | None = None
    paused: bool | None = None
    timezone: Zone | None = None
    rich_messages: RichMode | None = Field(None, description="Null follows TELEGRAM_RICH_MESSAGES.")


class MemberView(View):
    id: UUID
    user_id: int
    name: str
    username: str | None
    role: Role
    from_settings: bool = Field(description="Set by TELEGRAM_ALLOWED_USERS, and so locked here.")
    version: int
    created_at: datetime


class NewMember(Input):
    user_id: UserId
    role: AnyRole = Role.MEMBER
    name: Label | None = None


class MemberChange(Change):
    role: AnyRole


class AccessRequestView(View):
    id: UUID
    user_id: int
    name: str
    username: str | None
    chat_id: int
    created_at: datetime


class Admission(Input):
    role: AnyRole = Role.MEMBER


class InvitationView(View):
    id: UUID
    kind: InvitationKind
    role: Role
    expires_at: datetime
    created_at: datetime


class NewInvitation(Input):
    kind: Annotated[InvitationKind, Lowered] = InvitationKind.MEMBER
    role: AnyRole = Field(Role.MEMBER, description="For the kind `member`.")


class IssuedInvitation(InvitationView):
    """Shown only this once."""

    token: str
    url: str
    command: str = Field(description="What to send the bot instead of opening the link.")


class GroupView(View):
    id: UUID
    chat_id: int
    title: str
    from_settings: bool = Field(description="Set by TELEGRAM_CHAT_ID, and so locked here.")
    version: int
    created_at: datetime


class GroupZoneView(View):
    timezone: str | None = Field(description="New automations in the group take it, before their owner's.")
    version: int = Field(description="The group's.")


class GroupZoneChange(Input):
    version: Version
    timezone: Zone | None = Field(description="Such as Europe/Berlin. Null leaves each person their own.")


class CheckView(View):
    name: str
    lacks: str | None = Field(description="What is missing and how to add it. Null if nothing is.")


class ActivationView(View):
    active: bool = Field(description="It lacks nothing, and nothing is paused.")
    paused: bool
    deployment_paused: bool
    checks: Sequence[CheckView]
    version: int


class SettingsView(View):
    timezone: str
    rich_messages: RichMode | None
    sections: dict[str, JsonValue] = Field(description="Each is typed and written at `settings/NAME`.")
    version: int


class DeploymentView(View):
    paused: bool
    release: str
    from_environment: Sequence[str] = Field(description="The names of the settings that are locked.")
    version: int


class DeploymentChange(Change):
    paused: bool
