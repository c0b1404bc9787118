"""Invitations, and access requests from people who were refused."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.access import Role
from models.rows import ActorRow, TenantRow, big, choice, parent, prose


class InvitationKind(StrEnum):
    OWNER = "owner"  # for the operator who made it: it also ties their account to their Telegram user
    MEMBER = "member"
    GROUP = "group"

    @property
    def lifetime(self) -> timedelta:
        return timedelta(days=7) if self is InvitationKind.MEMBER else timedelta(minutes=30)


class Invitation(TenantRow, table=True):
    """A one-use invitation, valid while its maker could still make it. Using or revoking it deletes it."""

    __tablename__ = "invitations"

    kind: InvitationKind = choice(InvitationKind)
    role: Role = choice(Role)
    digest: bytes = Field(unique=True)
    expires_at: datetime
    operator_id: UUID | None = parent("operators", default=None)
    user_id: int | None = big(default=None)


class AccessRequest(ActorRow, table=True):
    """Who was turned away, and where. Nothing of what they wrote is kept."""

    __tablename__ = "knocks"
    __table_args__ = (UniqueConstraint("user_id", "workspace_id"),)

    name: str = prose()
    username: str | None = prose(default=None)
