"""A workspace is a tenant: its members, and the groups that it is linked to."""

from datetime import datetime
from typing import ClassVar, Self
from uuid import UUID

from pydantic import JsonValue
from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.access import Role
from models.resources import Input, Versioned
from models.rows import Row, TenantRow, big, choice, document, prose
from models.telegram.parts import RichMode

DEFAULT_SLUG = "default"
DEPLOYMENT_ID = UUID(int=1)


class Deployment(Row, Versioned, table=True):
    """The state of the whole deployment, in a table with one row."""

    __tablename__ = "deployment"

    paused: bool = False


class Workspace(Row, Versioned, table=True):
    __tablename__ = "workspaces"

    slug: str = Field(unique=True)
    name: str = prose()
    paused: bool = False
    rich_messages: RichMode | None = choice(RichMode, default=None)  # None follows TELEGRAM_RICH_MESSAGES
    timezone: str = "UTC"
    settings: dict[str, JsonValue] = document(dict[str, JsonValue], default_factory=dict)  # see `Section`


class Section(Input):
    """One feature's settings for a workspace. Every field has a default."""

    section: ClassVar[str]

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return cls.model_validate(workspace.settings.get(cls.section, {}), extra="ignore")


class Member(TenantRow, Versioned, table=True):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("user_id", "workspace_id"),)

    user_id: int = big()
    name: str = prose(default="")  # both as Telegram last gave them
    username: str | None = prose(default=None)
    role: Role = choice(Role)
    from_settings: bool = False
    chosen_at: datetime | None = None  # in private, a person speaks in the workspace that they chose last
    timezone: str | None = None  # None follows the workspace
    switches: dict[str, bool] = document(dict[str, bool], default_factory=dict)  # only those that they set
    erased_before: int = big(default=0)  # Unix time by Telegram; what they sent earlier is never taken in

    @property
    def label(self) -> str:
        return self.name or f"User {self.user_id}"


class Group(TenantRow, Versioned, table=True):
    __tablename__ = "groups"

    chat_id: int = big(unique=True)
    title: str = prose(default="")
    from_settings: bool = False
