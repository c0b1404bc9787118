"""A workspace is a tenant: its members, and the groups that it is linked to."""

from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.access import Role
from models.parts import RichMode
from models.rows import Row, TenantRow, big, choice, prose

DEFAULT_SLUG = "default"


class Workspace(Row, table=True):
    __tablename__ = "workspaces"

    slug: str = Field(unique=True)
    name: str = prose()
    paused: bool = False
    rich_messages: RichMode | None = choice(RichMode, default=None)  # None follows TELEGRAM_RICH_MESSAGES


class Member(TenantRow, table=True):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("user_id", "workspace_id"),)

    user_id: int = big()
    role: Role = choice(Role)
    from_settings: bool = False


class Group(TenantRow, table=True):
    __tablename__ = "groups"

    chat_id: int = big(unique=True)
    from_settings: bool = False
