"""The chat workflow's activities. Each reads the run's state first, so repeating one repeats no work."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import NoReturn
from uuid import UUID, uuid5

from temporalio import activity

from activities.access.check import check_access
from activities.chat.attachments import read_attachments, store_attachments, with_images
from activities.chat.context_window import ask_within_window
from activities.chat.outcome import answer, fail
from activities.chat.prompt import PromptContext, gather_context
from activities.chat.reasoning import keep_reasoning
from activities.chat.recovery import (
    SECOND_TRY,
    deserves_second_try,
    fault_in,
    is_short_of_time,
    mark_repeats,
    seconds_for_tools,
)
from activities.chat.streaming import StreamingAnswer, streaming_answer
from activities.feature import Activities
from activities.instructions.agents_md import add_guidance
from activities.providers.calls import ModelCall
from activities.tools.calls import call_tools
from infra.db import runs
from infra.db.database import Tx, is_outage
from infra.interruptions import unless, wait_at_most
from infra.temporal.shielding import shielded
from models.chat.runs import Run, RunCause, RunState
from models.effects import Outcome, Succeeded
from models.failures import Refused
from models.payloads import NextStep, Ref
from models.providers.completions import Completion
from models.rows import now


class ChatActivities(Activities):
    @activity.defn(name="think")
    @shielded
    async def think(self, ref: Ref) -> NextStep:
        """Makes one model call, if it is this run's turn, and ends the run unless the model wants tools."""
        async with contextlib.AsyncExitStack() as stack:
            changed = stack.enter_context(self.desk.db.notifications.watch(ref.id))
            async with self._open_run(ref.id) as (tx, run):
                if run is None:
                    return NextStep.DELIVER
                if run.state is RunState.QUEUED and await runs.has_earlier(tx, run):
                    return NextStep.WAIT
                if run.gather_until:
                    return NextStep.READ_PIECES
                if not await self._begin(tx, run):
                    return NextStep.DELIVER
                live = await stack.enter_async_context(streaming_answer(self.desk, run))
                context = await gather_context(self.desk, tx, run)
                if run.has_pieces:
                    context = replace(context, turns=await with_images(tx, run, context.turns))
            live.sources = context.sources
            outcome = await self._ask(run, context, changed, live)
        return await self._conclude_step(run, outcome, context)

    @activity.defn(name="read_pieces")
    @shielded
    async def read_pieces(self, ref: Ref) -> None:
        """Waits for the rest of a paste or an album, then adds what its attachments hold to the question."""
        # An interruption is a Stop or the deadline, which the next step will find too.
        with self.desk.db.notifications.watch(ref.id) as changed, contextlib.suppress(Refused):
            if (run := await self._gathered(ref.id, changed)) is None:
                return
            async with streaming_answer(self.desk, run):
                reading = read_attachments(self.desk, run, admit=partial(_check_wanted, run))
                readings = await unless(self._interruption(run, changed), reading)
            async with self._open_run(ref.id) as (tx, run):
                if run and run.gather_until:
                    run.gather_until = None
                    await store_attachments(self.desk, tx, run, readings)

    @activity.defn(name="use_tools")
    @shielded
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
                async with streaming_answer(self.desk, run):
                    seconds = seconds_for_tools(_seconds_left(run), self.desk.settings.run_timeout_seconds)
                    calling = call_tools(self.desk, run, tools, calls, seconds)
                    await unless(self._interruption(run, changed), calling)
                await add_guidance(self.desk, run)
                async with self.desk.db.transaction() as tx:
                    await runs.advance(tx, run)

    @activity.defn(name="give_up")
    async def give_up(self, ref: Ref) -> None:
        async with self._open_run(ref.id) as (tx, run):
            if run:
                await fail(self.desk, tx, run, RunCause.INTERNAL)

    @contextlib.asynccontextmanager
    async def _open_run(self, run_id: UUID) -> AsyncIterator[tuple[Tx, Run | None]]:
        """Locks the run in a new transaction. Yields None once it has ended, so a late worker stops."""
        async with self.desk.db.transaction() as tx:
            run = await tx.lock(Run, run_id)
            if run and run.ended_at:  # a Stop does not see a call whose reservation is still being committed
                await self.desk.ledger.forget(tx, run_id)
            yield tx, None if run is None or run.ended_at else run

    async def _gathered(self, run_id: UUID, changed: asyncio.Event) -> Run | None:
        """Waits for the question's last pieces, then begins the run. None if there is nothing to read."""
        while True:
            changed.clear()
            async with self._open_run(run_id) as (tx, run):
                if run is None or run.gather_until is None:
                    return None
                if (seconds := (run.gather_until - now()).total_seconds()) <= 0:
                    return run if await self._begin(tx, run) else None
            await wait_at_most(changed, seconds)

    async def _begin(self, tx: Tx, run: Run) -> bool:
        """Ends the run, and returns False, if it is out of time or its sender lost access while it waited."""
        try:
            if run.state is RunState.QUEUED:
                await check_access(tx, run.actor)
                run.state = RunState.RUNNING
                run.deadline = now() + timedelta(seconds=self.desk.settings.run_timeout_seconds)
            if _seconds_left(run) <= 0 and not await self._has_answer(tx, run):
                raise Refused(RunCause.TIMEOUT)
        except Refused as refusal:
            await fail(self.desk, tx, run, refusal.cause)
            return False
        return True

    async def _has_answer(self, tx: Tx, run: Run) -> bool:
        """Whether the ledger already holds the answer. If so it is delivered, even after the deadline."""
        recorded = await self.desk.ledger.recall(tx, Completion, [run.call_key(run.step)])
        return any(not completion.turn.tool_calls for completion in recorded)

    async def _ask(
        self, run: Run, context: PromptContext, changed: asyncio.Event, live: StreamingAnswer
    ) -> Outcome[Completion]:
        own, is_circling = mark_repeats(context.turns[context.question_at :])
        is_late = is_short_of_time(run, _seconds_left(run), self.desk.settings.run_timeout_seconds)
        call = ModelCall(
            key=run.call_key(run.step),
            actor=run.actor,
            subject_id=run.id,
            turns=(*context.turns[: context.question_at], *own),
            tools=context.tools,
            on_text=live.add,
            admit=partial(_check_wanted, run),
            interruption=partial(live.stream_until, partial(self._interruption, run, changed)),
            patience=_seconds_left(run),
            on_busy=live.show_busy,
            cache_key=uuid5(run.workspace_id, f"{run.chat_id}:{run.topic_id}").hex,
            note=SECOND_TRY if run.step in run.second_tries else "",
            final_because=RunCause.TIMEOUT if is_late else RunCause.CIRCLING if is_circling else None,
            may_be_final=run.step > 0,
        )
        return await ask_within_window(self.desk, run, context, call)

    async def _conclude_step(
        self, asked: Run, outcome: Outcome[Completion], context: PromptContext
    ) -> NextStep:
        fault = fault_in(outcome)
        completion = outcome.value if isinstance(outcome, Succeeded) and not fault else None
        if completion and completion.turn.tool_calls:
            await self._remember_step(asked, completion)
            return NextStep.USE_TOOLS
        async with self._open_run(asked.id) as (tx, run):
            if run and completion:
                await answer(self.desk, tx, run, completion, context.sources)
                return NextStep.DELIVER_ANSWER
            if run and deserves_second_try(asked, outcome):
                run.second_tries = tuple(sorted({*run.second_tries, asked.step}))
                return NextStep.USE_TOOLS  # which finds no calls under the step's new key, and comes back
            if run and fault:
                await fail(self.desk, tx, run, fault)
        return NextStep.DELIVER

    async def _remember_step(self, asked: Run, completion: Completion) -> None:
        """Stores what must outlast the ledger's copy of the reply."""
        if completion.fallback or completion.reasoning_outlives_run:
            async with self._open_run(asked.id) as (_, run):
                if run and completion.fallback:
                    run.fallback_model = completion.fallback
                if run and completion.reasoning_outlives_run:
                    keep_reasoning(self.desk.vault, run, completion.turn)

    async def _interruption(self, run: Run, changed: asyncio.Event) -> NoReturn:
        """Raises `Refused` as soon as the run is stopped or out of time."""
        while True:
            await wait_at_most(changed, _seconds_left(run))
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
