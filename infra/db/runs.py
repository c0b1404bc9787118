"""Queries about runs, their tool results and their pinned commits."""

from uuid import UUID

from sqlalchemy import bindparam, or_, union, update
from sqlmodel import col, select

from infra.db.database import Tx, matching
from models.chat.runs import Pin, Run, ToolResult
from models.repositories import Repository
from models.telegram.types import Address

_IS_OPEN = col(Run.ended_at).is_(None)
_OPEN_AT = _IS_OPEN, *matching(Run, "chat_id", "topic_id")
# A thread's requests go in order, and so do one person's in one place.
_IN_LINE = *_OPEN_AT, or_(*matching(Run, "thread_id", "user_id"))
_OPEN_FOR = select(Run).where(*_OPEN_AT, *matching(Run, "user_id")).order_by(col(Run.seq))
_EARLIER = select(Run.id).where(*_IN_LINE, Run.seq < bindparam("seq")).limit(1)
_LATER = select(Run.id).where(*_OPEN_AT, Run.seq > bindparam("seq")).order_by(col(Run.seq)).limit(1)
_NEXT = select(union(*map(_LATER.where, matching(Run, "thread_id", "user_id"))).subquery().c.id)
_STILL_OPEN = select(Run.id).where(_IS_OPEN, *matching(Run, "id")).limit(1)


def _place_in_line(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in ("chat_id", "topic_id", "thread_id", "user_id", "seq")}


async def open_for(tx: Tx, user_id: int, address: Address) -> list[Run]:
    return await tx.all(_OPEN_FOR, user_id=user_id, **address.model_dump())


async def has_earlier(tx: Tx, run: Run) -> bool:
    return await tx.first(_EARLIER, **_place_in_line(run)) is not None


async def next_in_line(tx: Tx, run: Run) -> list[UUID]:
    """The next in its thread, and the next of the same person."""
    return await tx.all(_NEXT, **_place_in_line(run))


async def is_open(tx: Tx, run_id: UUID) -> bool:
    return await tx.first(_STILL_OPEN, id=run_id) is not None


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
