"""Operator accounts, their credentials and their workspaces, as operators see and change them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field, JsonValue, StringConstraints

from models.resources import Change, Input, Label, View
from models.workspaces.views import Lowered

SHORTEST_PASSWORD = 12
NAME_RULE = "up to 64 letters, digits and . _ @ + -, starting with a letter or digit"

AccountName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._@+-]*$", max_length=64), Lowered]
# Spaces count in a password.
TypedPassword = Annotated[
    str,
    StringConstraints(strip_whitespace=False, max_length=1024),
    Field(repr=False, json_schema_extra={"format": "password"}),
]
NewPassword = Annotated[TypedPassword, Field(min_length=SHORTEST_PASSWORD)]


class OperatorView(View):
    id: UUID
    name: str
    manages_deployment: bool
    claimed: bool = Field(description="It has a password.")
    disabled: bool
    telegram_user_id: int | None
    version: int
    created_at: datetime


class NewOperator(Input):
    name: AccountName


class OperatorChange(Change):
    disabled: bool


class ClaimLink(View):
    """Shown only this once."""

    operator: OperatorView
    url: str
    expires_at: datetime


class SignIn(Input):
    name: str = Field(max_length=200)
    password: TypedPassword


class Claim(Input):
    token: str = Field(max_length=200, repr=False, description="The last part of the link.")
    name: AccountName | None = Field(None, description="A new name for the account.")
    password: NewPassword


class PasswordChange(Change):
    current: TypedPassword
    password: NewPassword


class SessionView(View):
    operator: OperatorView
    csrf_token: str | None = Field(
        description="Send it as `X-CSRF-Token` with each write. A token needs none."
    )
    expires_at: datetime | None


class CredentialSummary(View):
    id: UUID
    label: str
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To the minute.")
    created_at: datetime


class NewToken(Input):
    label: Label
    days: int | None = Field(None, ge=1, le=3650, description="Left out, it lasts until it is revoked.")


class IssuedToken(CredentialSummary):
    """Shown only this once."""

    token: str


class WorkspaceOperatorView(View):
    id: UUID
    operator_id: UUID
    name: str
    owns: bool
    version: int
    created_at: datetime


class NewWorkspaceOperator(Input):
    name: AccountName
    owns: bool = False


class WorkspaceOperatorChange(Change):
    owns: bool


class AuditChange(View):
    field: str = Field(description="Dotted, for a nested one.")
    old: JsonValue
    new: JsonValue


class AuditView(View):
    id: UUID
    created_at: datetime
    actor: str
    operator_id: UUID | None
    user_id: int | None
    action: str
    subject_id: UUID | None
    detail: dict[str, JsonValue]
    subject: str = Field("", description="What the changed thing is called. Empty if it has no name.")
    subject_exists: bool = False
    changes: Sequence[AuditChange] = ()
