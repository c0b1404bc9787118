"""Queries about operators, what lets them in, and the workspaces that they were given."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, case, delete, or_, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.operators.tables import (
    CredentialKind,
    Operator,
    OperatorCredential,
    SignInAttempts,
    WorkspaceGrant,
)
from models.rows import new_id, now
from models.workspaces.tables import Workspace


async def first(tx: Tx) -> Operator | None:
    return await tx.first(select(Operator).where(col(Operator.manages_deployment)))


async def named(tx: Tx, name: str) -> Operator | None:
    return await tx.first(select(Operator).where(Operator.name == name.strip().lower()))


async def holder(tx: Tx, kind: CredentialKind, digest: bytes) -> tuple[Operator, OperatorCredential] | None:
    query = (
        select(Operator, OperatorCredential)
        .join(OperatorCredential)
        .where(
            OperatorCredential.digest == digest,
            OperatorCredential.kind == kind,
            ~col(Operator.disabled),
            _unexpired(),
        )
    )
    return (await tx.exec(query)).first()


async def granted(tx: Tx, operator_id: UUID, key: UUID | str) -> tuple[Workspace, WorkspaceGrant] | None:
    """The workspace with this id or slug, if the operator has it."""
    query = (
        select(Workspace, WorkspaceGrant)
        .join(WorkspaceGrant)
        .where(WorkspaceGrant.operator_id == operator_id)
    )
    return (
        await tx.exec(query.where(Workspace.id == key if isinstance(key, UUID) else Workspace.slug == key))
    ).first()


def credentials_of(operator_id: UUID, kind: CredentialKind) -> SelectOfScalar[OperatorCredential]:
    return select(OperatorCredential).where(
        OperatorCredential.operator_id == operator_id, OperatorCredential.kind == kind, _unexpired()
    )


async def note_use(tx: Tx, pass_id: UUID) -> None:
    """Records that a credential was used. It skips a locked row, so parallel requests never wait."""
    free = (
        select(OperatorCredential.id)
        .where(OperatorCredential.id == pass_id)
        .with_for_update(key_share=True, skip_locked=True)
    )
    await tx.exec(
        update(OperatorCredential).where(col(OperatorCredential.id).in_(free)).values(used_at=now())
    )


async def end_credentials(
    tx: Tx, operator_id: UUID, *kinds: CredentialKind, keep: UUID | None = None
) -> None:
    theirs = delete(OperatorCredential).where(
        col(OperatorCredential.operator_id) == operator_id, col(OperatorCredential.kind).in_(kinds)
    )
    await tx.exec(theirs.where(col(OperatorCredential.id) != keep))


async def count_attempt(tx: Tx, digest: bytes, window: timedelta) -> tuple[int, datetime]:
    """How many there are with this one, and when the count starts afresh."""
    over = col(SignInAttempts.since) < now() - window
    statement = (
        insert(SignInAttempts)
        .values(id=new_id(), created_at=now(), digest=digest, count=1, since=now())
        .on_conflict_do_update(
            index_elements=["digest"],
            set_={
                "count": case((over, 1), else_=SignInAttempts.count + 1),
                "since": case((over, now()), else_=SignInAttempts.since),
            },
        )
        .returning(col(SignInAttempts.count), col(SignInAttempts.since))
    )
    count, since = (await tx.exec(statement)).one()
    return count, since + window


async def uncount_attempt(tx: Tx, digest: bytes) -> None:
    await tx.exec(
        update(SignInAttempts)
        .where(col(SignInAttempts.digest) == digest)
        .values(count=SignInAttempts.count - 1)
    )


async def forget_attempts(tx: Tx, digest: bytes) -> None:
    await tx.exec(delete(SignInAttempts).where(col(SignInAttempts.digest) == digest))


async def remove_expired(tx: Tx, window: timedelta) -> None:
    await tx.exec(delete(OperatorCredential).where(~_unexpired()))
    await tx.exec(delete(SignInAttempts).where(col(SignInAttempts.since) < now() - window))


def _unexpired() -> ColumnElement[bool]:
    return or_(col(OperatorCredential.expires_at).is_(None), col(OperatorCredential.expires_at) > now())


async def tied_to(tx: Tx, user_id: int) -> list[Operator]:
    return await tx.all(select(Operator).where(Operator.telegram_user_id == user_id))
