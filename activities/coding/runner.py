"""Records each start of Codex for a task in the ledger, after checking the requester's access.

Once an attempt holds the task and its folder, any earlier sandbox is dead or can no longer write. So a start
that a crash left open is simply closed, without finding out its outcome.
"""

import contextlib
from collections.abc import AsyncIterator

from activities.coding.attempt import TaskAttempt
from activities.coding.writes import value_of
from infra.codex.session import Session
from infra.db import coding
from models.effects import EffectKind, Intent
from models.failures import CallFailed, Problem, Refused
from models.frozen import Frozen


class RunnerStart(Frozen):
    pass


@contextlib.asynccontextmanager
async def started(
    hold: TaskAttempt, codex: contextlib.AbstractAsyncContextManager[Session]
) -> AsyncIterator[Session]:
    async with hold.editing() as (tx, task):
        await coding.write_off_starts(tx, task.id)
        key = f"task:{task.id}:start:{await coding.count_starts(tx, task.id) + 1}"
    intent = Intent(key, EffectKind.RUNNER_START, RunnerStart, task.workspace_id, task.id)
    came_up: Session | Exception | None = None

    async def start() -> RunnerStart:
        nonlocal came_up
        try:
            came_up = await stack.enter_async_context(codex)
        except (CallFailed, Problem) as failure:  # it has exited, so the outcome is known
            came_up = failure
            raise Refused("runner_not_started") from None
        return RunnerStart()

    async with contextlib.AsyncExitStack() as stack:
        outcome = await hold.desk.ledger.perform(intent, start, admit=hold.admit)
        if isinstance(came_up, Exception):
            raise came_up
        value_of(outcome)
        assert came_up, "only the holder counts starts, so the key was new"
        yield came_up
