"""The statements that erase a person or a workspace."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Table, Uuid, any_, delete, func, literal, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from infra.db.lifetimes import Lifetime, lifetime, living, personal
from infra.db.retention import unreferenced
from models.chat.runs import Run, ToolResult
from models.chat.threads import Message
from models.effects import Effect
from models.jobs import Job
from models.privacy import Tombstone
from models.providers.spending import Charge
from models.telegram.inbox import Update, UpdateState
from models.workspaces.tables import Group, Member, Workspace

ERASED = "(erased)"
_OPENING = 40  # characters; a quotation can be cut short
_TELLING = 12  # fewer would be found in any text


def _among(column: ColumnElement[UUID], ids: Collection[UUID]) -> ColumnElement[bool]:
    """An IN test that takes one array parameter, however many ids there are."""
    return column == any_(literal(list(ids), ARRAY(Uuid)))


async def open_runs_of(tx: Tx, user_id: int) -> list[Run]:
    """The person's open runs, newest first, so that ending one does not start the next."""
    query = select(Run).where(Run.user_id == user_id, col(Run.ended_at).is_(None))
    return await tx.all(query.order_by(col(Run.seq).desc()))


async def blank_updates(tx: Tx, telegram_ids: Sequence[int]) -> None:
    """Erases the bodies of unhandled updates that name these ids. The rows stay, to detect redeliveries."""
    names_them = col(Update.body).regexp_match(rf'"id"\s*:\s*({"|".join(map(str, telegram_ids))})\M')
    unhandled = col(Update.state).in_([UpdateState.DEFERRED, UpdateState.PARKED])
    await tx.exec(update(Update).where(unhandled, names_them).values(body=None, state=UpdateState.HANDLED))


async def blank_copies(tx: Tx, user_id: int, tool: str) -> None:
    """Erases the person's words from others' requests: quoted in a reply, or found by a history search."""
    theirs = aliased(Message)
    in_groups = (col(theirs.user_id) == user_id) & (col(theirs.chat_id) < 0)
    groups = await tx.all(select(theirs.chat_id).where(in_groups).distinct())
    opening = func.left(func.split_part(theirs.text, "\n", 1), _OPENING)
    quoted = select(theirs.id).where(
        in_groups,
        theirs.chat_id == Message.chat_id,
        func.length(opening) >= _TELLING,
        func.strpos(Message.context, opening) > 0,
    )
    quoting = update(Message).where(col(Message.chat_id).in_(groups), col(Message.context) != "")
    await tx.exec(quoting.where(quoted.exists()).values(context=ERASED))
    in_their_groups = col(ToolResult.run_id).in_(select(Run.id).where(col(Run.chat_id).in_(groups)))
    await tx.exec(update(ToolResult).where(col(ToolResult.tool) == tool, in_their_groups).values(text=ERASED))


async def delete_rows_of(tx: Tx, user_id: int) -> list[UUID]:
    deleted: list[UUID] = []
    tables = sorted(personal(), key=lambda table: lifetime(table) is Lifetime.HOLDER)
    for table in tables:
        theirs = or_(*(table.c[name] == user_id for name in ("user_id", "chat_id") if name in table.c))
        spared = unreferenced(table) if lifetime(table) is Lifetime.HOLDER else []
        deleted += await _delete(tx, table, theirs, *spared)
    return deleted


async def delete_rows_about(tx: Tx, subjects: Collection[UUID]) -> list[UUID]:
    deleted: list[UUID] = []
    for table in living(Lifetime.CONTENT):
        if "subject_id" in table.c:
            deleted += await _delete(tx, table, _among(table.c.subject_id, subjects))
    return deleted


async def _delete(tx: Tx, table: Table, *where: ColumnElement[bool]) -> Sequence[UUID]:
    return (await tx.exec(delete(table).where(*where).returning(table.c.id))).scalars().all()


async def forget_results(tx: Tx, subjects: Collection[UUID]) -> None:
    effects = table_of(Effect)
    remembered = update(effects).where(_among(effects.c.subject_id, subjects), ~effects.c.forgotten)
    await tx.exec(remembered.values(sealed_result=None, forgotten=True))


async def make_anonymous(tx: Tx, user_id: int, before: int) -> None:
    """Their charges stay in the workspace's sums, as nobody's."""
    theirs = col(Member.user_id) == user_id
    charged = update(Charge).where(col(Charge.member_id).in_(select(Member.id).where(theirs)))
    await tx.exec(charged.values(member_id=None))
    erased_before = func.greatest(Member.erased_before, before)
    blank = {"name": "", "username": None, "timezone": None, "erased_before": erased_before}
    await tx.exec(update(Member).where(theirs).values(blank))


async def jobs_about(tx: Tx, subjects: Collection[UUID]) -> list[Job]:
    return await tx.all(select(Job).where(_among(table_of(Job).c.subject_id, subjects)))


async def jobs_in(tx: Tx, workspace_id: UUID) -> list[Job]:
    return await tx.all(select(Job).where(Job.workspace_id == workspace_id))


async def telegram_ids_in(tx: Tx, workspace_id: UUID) -> list[int]:
    groups = await tx.all(select(Group.chat_id).where(Group.workspace_id == workspace_id))
    return groups + await tx.all(select(Member.user_id).where(Member.workspace_id == workspace_id))


async def delete_workspace(tx: Tx, workspace_id: UUID) -> None:
    await _delete(tx, table_of(Workspace), table_of(Workspace).c.id == workspace_id)


async def has_tombstone(tx: Tx, user_id: int) -> bool:
    return await tx.first(select(Tombstone.id).where(Tombstone.user_id == user_id)) is not None


async def lock_tombstones(tx: Tx) -> list[Tombstone]:
    return await tx.all(select(Tombstone).with_for_update(skip_locked=True))
