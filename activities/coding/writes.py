"""A task's writes to GitHub go through the ledger, and an unknown outcome is settled by reading GitHub."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from activities.coding.attempt import TaskAttempt
from infra.db import coding
from models.effects import EffectKind, Intent, Outcome, Rejected, Released, Succeeded, Unknown
from models.failures import NotSent, Refused, Uncertain
from models.frozen import Frozen

T = TypeVar("T", bound=Frozen)

_LONGEST_WAIT_SECONDS = 60
_ATTEMPTS = 3


async def write_once(
    hold: TaskAttempt,
    name: str,
    kind: EffectKind,
    result: type[T],
    call: Callable[[], Awaitable[T]],
    find: Callable[[], Awaitable[T | None]],
) -> Outcome[T]:
    task = hold.task
    intent = Intent(f"task:{task.id}:{name}", kind, result, task.workspace_id, task.id)
    return await hold.desk.ledger.perform(
        intent, call, admit=hold.admit, find=find, patience=_LONGEST_WAIT_SECONDS
    )


async def write_until_there(
    hold: TaskAttempt,
    name: str,
    kind: EffectKind,
    result: type[T],
    call: Callable[[], Awaitable[T]],
    find: Callable[[], Awaitable[T | None]],
) -> T:
    """Makes a write that GitHub cannot duplicate: a commit on a branch, or a branch's pull request.

    If the outcome is unknown and GitHub does not have the write, it is made again under a new key.
    """

    async def unless_there() -> T:
        try:
            return await find() or await call()
        except Refused:  # also the answer when the earlier write arrived after all
            if found := await find():
                return found
            raise

    for attempt in range(_ATTEMPTS):
        outcome = await write_once(
            hold, f"{name}:{hold.task.retries}:{attempt}", kind, result, unless_there, find
        )
        if not isinstance(outcome, Unknown):
            break
    if isinstance(outcome, Succeeded):
        async with hold.desk.db.transaction() as tx:
            await coding.settle_superseded(tx, hold.task.id, kind)
    return value_of(outcome)


def value_of(outcome: Outcome[T]) -> T:
    match outcome:
        case Succeeded(value):
            return value
        case Released(cause, retry_after):
            raise NotSent(cause, retry_after)
        case Rejected(cause):
            raise Refused(cause)
    raise Uncertain(outcome.cause)
