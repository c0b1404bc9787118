"""Queries about runs, their tool results and their pinned commits."""

from uuid import UUID

from sqlalchemy import or_, update
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.repositories import Repository
from models.runs import Pin, Run, ToolResult
from models.telegram import Address


def _open_at(address: Address) -> SelectOfScalar[Run]:
    query = select(Run).where(Run.chat_id == address.chat_id, Run.topic_id == address.topic_id)
    return query.where(col(Run.ended_at).is_(None)).order_by(col(Run.seq))


def _in_line_with(run: Run) -> SelectOfScalar[Run]:
    """A thread's requests go in order, and so do one person's in one place."""
    same_line = or_(col(Run.thread_id) == run.thread_id, col(Run.user_id) == run.user_id)
    return _open_at(run.address).where(same_line)


async def open_for(tx: Tx, user_id: int, address: Address) -> list[Run]:
    return await tx.all(_open_at(address).where(Run.user_id == user_id))


async def has_earlier(tx: Tx, run: Run) -> bool:
    return await tx.first(_in_line_with(run).where(Run.seq < run.seq)) is not None


async def next_in_line(tx: Tx, run: Run) -> list[Run]:
    later = await tx.all(_in_line_with(run).where(Run.seq > run.seq).limit(20))
    in_thread = [other for other in later if other.thread_id == run.thread_id]
    by_person = [other for other in later if other.user_id == run.user_id]
    return list({other.id: other for other in in_thread[:1] + by_person[:1]}.values())


async def is_open(tx: Tx, run_id: UUID) -> bool:
    return await tx.first(select(Run.id).where(Run.id == run_id, col(Run.ended_at).is_(None))) is not None


async def advance(tx: Tx, run: Run) -> None:
    """Moves past the step at which `run` was read, unless another worker already has."""
    await tx.exec(
        update(Run).where(col(Run.id) == run.id, col(Run.step) == run.step).values(step=run.step + 1)
    )


async def finished_calls(tx: Tx, run: Run) -> list[int]:
    query = select(ToolResult.position).where(ToolResult.run_id == run.id, ToolResult.step == run.step)
    return await tx.all(query)


async def tool_results(tx: Tx, *run_ids: UUID) -> list[ToolResult]:
    query = select(ToolResult).where(col(ToolResult.run_id).in_(run_ids))
    return await tx.all(query.order_by(col(ToolResult.step), col(ToolResult.position)))


async def pinned_commit(tx: Tx, run_id: UUID, repository_id: UUID, ref: str = "") -> str | None:
    query = select(Pin.commit).where(Pin.run_id == run_id, Pin.repository_id == repository_id)
    return await tx.first(query.where(Pin.ref == ref))


async def unguided_pins(tx: Tx, run_id: UUID) -> list[tuple[UUID, str]]:
    """The pins of default branches whose guidance the run has not seen, with their repositories' names."""
    query = select(Pin.id, Repository.full_name).join(Repository).order_by(col(Pin.id))
    return list(await tx.exec(query.where(Pin.run_id == run_id, Pin.ref == "", ~col(Pin.guided))))


async def last_result(tx: Tx, run: Run) -> ToolResult | None:
    query = select(ToolResult).where(ToolResult.run_id == run.id, ToolResult.step == run.step)
    return await tx.first(query.order_by(col(ToolResult.position).desc()).with_for_update())
