"""A run's activities. Each reads where the run stands, so repeating one repeats no work."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import partial
from typing import NoReturn
from uuid import UUID

from temporalio import activity

from activities.access.check import check_access
from activities.chat.endings import answer, fail
from activities.chat.prompt import Context, gather_context
from activities.feature import Activities
from activities.providers.calls import ModelCall, ask_model
from activities.tools.calls import call_tools
from infra.db import runs
from infra.db.database import Tx, is_outage
from infra.interruptions import unless
from models.completions import Completion
from models.effects import Outcome, Succeeded
from models.failures import Refused
from models.payloads import NextStep, Ref
from models.rows import now
from models.runs import Run, RunCause, RunState


class ChatActivities(Activities):
    @activity.defn
    async def think(self, ref: Ref) -> NextStep:
        """Makes one model call, if it is this run's turn, and ends the run unless the model wants tools."""
        with self.desk.db.notifications.watch(ref.id) as changed:
            async with self._open_run(ref.id) as (tx, run):
                if run is None:
                    return NextStep.DELIVER
                if run.state is RunState.QUEUED and await runs.has_earlier(tx, run):
                    return NextStep.WAIT
                try:
                    await self._begin(tx, run)
                except Refused as refusal:
                    await fail(self.desk, tx, run, refusal.cause)
                    return NextStep.DELIVER
                context = await gather_context(self.desk, tx, run)
            outcome = await self._ask(run, context, changed)
        if isinstance(outcome, Succeeded) and outcome.value.turn.tool_calls:
            return NextStep.USE_TOOLS
        async with self._open_run(ref.id) as (tx, run):
            if run and isinstance(outcome, Succeeded):
                await answer(self.desk, tx, run, outcome.value, context.sources)
            elif run and not isinstance(outcome, Succeeded):
                await fail(self.desk, tx, run, outcome.cause)
        return NextStep.DELIVER

    @activity.defn
    async def use_tools(self, ref: Ref) -> None:
        """Runs the calls of the model's last turn that have no result yet, then moves to the next step."""
        with self.desk.db.notifications.watch(ref.id) as changed:
            async with self._open_run(ref.id) as (tx, run):
                asked = run and await self.desk.ledger.recall(tx, Completion, [run.call_key(run.step)])
                if not run or not asked or not asked[0].turn.tool_calls:
                    return
                tools = await self.desk.catalog.tools_for(self.desk, tx, run)
                done = await runs.finished_calls(tx, run)
            calls = [(n, call) for n, call in enumerate(asked[0].turn.tool_calls) if n not in done]
            with contextlib.suppress(Refused):  # stopped or out of time, which `think` will find too
                await unless(self._interruption(run, changed), call_tools(self.desk, run, tools, calls))
                async with self.desk.db.transaction() as tx:
                    await runs.advance(tx, run)

    @activity.defn
    async def give_up(self, ref: Ref) -> None:
        async with self._open_run(ref.id) as (tx, run):
            if run:
                await fail(self.desk, tx, run, RunCause.INTERNAL)

    @contextlib.asynccontextmanager
    async def _open_run(self, run_id: UUID) -> AsyncIterator[tuple[Tx, Run | None]]:
        """None once it has ended, which fences out a worker that was too slow."""
        async with self.desk.db.transaction() as tx:
            run = await tx.lock(Run, run_id)
            yield tx, None if run is None or run.ended_at else run

    async def _begin(self, tx: Tx, run: Run) -> None:
        if run.state is RunState.QUEUED:
            await check_access(tx, run.actor)
            run.state = RunState.RUNNING
            run.deadline = now() + timedelta(seconds=self.desk.settings.run_timeout_seconds)

    async def _ask(self, run: Run, context: Context, changed: asyncio.Event) -> Outcome[Completion]:
        call = ModelCall(
            key=run.call_key(run.step),
            actor=run.actor,
            subject_id=run.id,
            turns=context.turns,
            tools=context.tools,
            admit=partial(_check_wanted, run),
            interruption=partial(self._interruption, run, changed),
        )
        return await ask_model(self.desk, call)

    async def _interruption(self, run: Run, changed: asyncio.Event) -> NoReturn:
        """Raises `Refused` as soon as the run is stopped or out of time."""
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _seconds_left(run))
            changed.clear()
            try:
                async with self.desk.db.transaction() as tx:
                    await _check_wanted(run, tx)
            except Exception as error:
                if not is_outage(error):  # no reason to cut a stream that is already paid for
                    raise


async def _check_wanted(run: Run, tx: Tx) -> None:
    if _seconds_left(run) <= 0:
        raise Refused(RunCause.TIMEOUT)
    if not await runs.is_open(tx, run.id):
        raise Refused(RunCause.STOPPED)


def _seconds_left(run: Run) -> float:
    return (run.deadline - now()).total_seconds() if run.deadline else 0
