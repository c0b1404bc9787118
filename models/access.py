"""Roles, the acting member, and the reasons for denying access."""

from enum import StrEnum
from uuid import UUID

from models.failures import Refused
from models.frozen import Frozen
from models.telegram.types import Address


class Role(StrEnum):
    OWNER = "owner"
    ADMIN = "admin"
    MEMBER = "member"

    @property
    def administers(self) -> bool:
        return self is not Role.MEMBER

    def governs(self, other: "Role") -> bool:
        """Whether it may give that role, and change or remove those who hold it."""
        return self is Role.OWNER or (self is Role.ADMIN and other is Role.MEMBER)


class Actor(Frozen):
    """A person in a workspace and a chat. It grants nothing: `check_access` decides at each use."""

    workspace_id: UUID
    user_id: int
    address: Address


class AccessCause(StrEnum):
    NOT_A_MEMBER = "access_not_a_member"
    GROUP_UNLINKED = "access_group_unlinked"
    PAUSED = "access_paused"


class Denied(Refused):
    pass
