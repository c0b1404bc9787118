"""Queries about operators, what lets them in, and the workspaces that they were given."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, case, delete, or_, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.operators import Attempts, Operator, Pass, PassKind, WorkspaceGrant
from models.rows import new_id, now
from models.workspaces import Workspace


async def first(tx: Tx) -> Operator | None:
    return await tx.first(select(Operator).where(col(Operator.manages_deployment)))


async def named(tx: Tx, name: str) -> Operator | None:
    return await tx.first(select(Operator).where(Operator.name == name.strip().lower()))


async def holder(tx: Tx, kind: PassKind, digest: bytes) -> tuple[Operator, Pass] | None:
    query = (
        select(Operator, Pass)
        .join(Pass)
        .where(Pass.digest == digest, Pass.kind == kind, ~col(Operator.disabled), _unexpired())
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


def passes_of(operator_id: UUID, kind: PassKind) -> SelectOfScalar[Pass]:
    return select(Pass).where(Pass.operator_id == operator_id, Pass.kind == kind, _unexpired())


async def note_use(tx: Tx, pass_id: UUID) -> None:
    """Waits for no lock, so that requests under one pass never queue behind each other."""
    free = select(Pass.id).where(Pass.id == pass_id).with_for_update(key_share=True, skip_locked=True)
    await tx.exec(update(Pass).where(col(Pass.id).in_(free)).values(used_at=now()))


async def end_passes(tx: Tx, operator_id: UUID, *kinds: PassKind, keep: UUID | None = None) -> None:
    theirs = delete(Pass).where(col(Pass.operator_id) == operator_id, col(Pass.kind).in_(kinds))
    await tx.exec(theirs.where(col(Pass.id) != keep))


async def count_attempt(tx: Tx, digest: bytes, window: timedelta) -> tuple[int, datetime]:
    """How many there are with this one, and when the count starts afresh."""
    over = col(Attempts.since) < now() - window
    statement = (
        insert(Attempts)
        .values(id=new_id(), created_at=now(), digest=digest, count=1, since=now())
        .on_conflict_do_update(
            index_elements=["digest"],
            set_={
                "count": case((over, 1), else_=Attempts.count + 1),
                "since": case((over, now()), else_=Attempts.since),
            },
        )
        .returning(col(Attempts.count), col(Attempts.since))
    )
    count, since = (await tx.exec(statement)).one()
    return count, since + window


async def uncount_attempt(tx: Tx, digest: bytes) -> None:
    await tx.exec(update(Attempts).where(col(Attempts.digest) == digest).values(count=Attempts.count - 1))


async def forget_attempts(tx: Tx, digest: bytes) -> None:
    await tx.exec(delete(Attempts).where(col(Attempts.digest) == digest))


async def remove_expired(tx: Tx, window: timedelta) -> None:
    await tx.exec(delete(Pass).where(~_unexpired()))
    await tx.exec(delete(Attempts).where(col(Attempts.since) < now() - window))


def _unexpired() -> ColumnElement[bool]:
    return or_(col(Pass.expires_at).is_(None), col(Pass.expires_at) > now())


async def tied_to(tx: Tx, user_id: int) -> list[Operator]:
    return await tx.all(select(Operator).where(Operator.telegram_user_id == user_id))
