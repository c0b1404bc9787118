"""Operator accounts and their credentials, which are stored only as digests."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field

from models.resources import Versioned
from models.rows import Row, TenantRow, big, choice, parent, prose


class Operator(Row, Versioned, table=True):
    __tablename__ = "operators"
    __table_args__ = (
        Index(None, "manages_deployment", unique=True, postgresql_where=text("manages_deployment")),
    )

    name: str = prose(unique=True)
    password_hash: str | None = None  # None until the account is claimed
    manages_deployment: bool = False
    disabled: bool = False
    telegram_user_id: int | None = big(default=None)

    @property
    def claimed(self) -> bool:
        return self.password_hash is not None


class CredentialKind(StrEnum):
    TOKEN = "token"
    SESSION = "session"
    CLAIM = "claim"  # a one-use link that sets the password: the first time, or to recover the account


class OperatorCredential(Row, table=True):
    """A secret that lets an operator in. Revoking it deletes it."""

    __tablename__ = "passes"

    operator_id: UUID = parent("operators")
    kind: CredentialKind = choice(CredentialKind)
    digest: bytes = Field(unique=True)
    label: str = prose(default="")
    expires_at: datetime | None = None
    used_at: datetime | None = None


class WorkspaceGrant(TenantRow, Versioned, table=True):
    __tablename__ = "workspace_grants"
    __table_args__ = (UniqueConstraint("operator_id", "workspace_id"),)

    operator_id: UUID = parent("operators", index=False)
    owns: bool = False  # an owner also decides who else is given the workspace


class SignInAttempts(Row, table=True):
    """Recent tries at signing in, counted in the database so that every process sees the same number."""

    __tablename__ = "sign_in_attempts"

    digest: bytes = Field(unique=True)
    count: int = 0
    since: datetime = Field(index=True)
