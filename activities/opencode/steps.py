"""The OpenCode workflows' activities. Each names the task queue of the host that it needs next.

A step that finds itself on that machine already carries on there, which saves a trip through Temporal.
"""

import asyncio
from collections.abc import Awaitable
from typing import NoReturn

from temporalio import activity

from activities.feature import Activities
from activities.opencode import outcome, replies
from activities.opencode.deleted_topics import release_if_deleted
from activities.opencode.dispatch import carry_out
from activities.opencode.host import Host, Hosting
from activities.opencode.host_commands import end_host_command
from activities.opencode.mode import host_queue
from activities.opencode.turn import RestartStep, run_turn
from infra.db import opencode
from infra.interruptions import unless
from infra.temporal.shielding import shielded
from models.opencode.tables import Binding, Card, CardState, HostCommand, StepSchedule, Turn, TurnState
from models.payloads import Ref
from models.rows import now

# Whatever is ahead nudges this one when it ends. The timer is the fallback.
_UNTIL_NUDGED = StepSchedule(pause=30)
_FAULT = "A fault on my side interrupted this. It was logged for the operator."


class OpenCodeActivities(Activities):
    @activity.defn(name="advance_opencode_turn")
    async def advance_opencode_turn(self, ref: Ref) -> StepSchedule | None:
        async with self.desk.db.transaction() as tx:
            found = await opencode.lock_turn(tx, ref.id)
            if found is None or found[1].ended_at:
                return None
            binding, turn = found
            if turn.state is TurnState.WAITING:
                if (early := (turn.due_at - now()).total_seconds()) > 0:
                    return StepSchedule(pause=early)
                if await opencode.must_wait(tx, turn):
                    return _UNTIL_NUDGED
        if host := self._here(binding.host):
            return await _while_open(host, self._run_turn(host, binding, turn))
        return self._on(binding.host)

    @activity.defn(name="give_up_opencode_turn")
    async def give_up_opencode_turn(self, ref: Ref) -> None:
        await self._end_turn(ref, None)

    @activity.defn(name="sum_up_opencode_turn")
    async def sum_up_opencode_turn(self, ref: Ref) -> None:
        async with self.desk.db.transaction() as tx:
            if turn := await tx.get(Turn, ref.id):
                await outcome.post_summary(self.desk, tx, turn)

    @activity.defn(name="advance_opencode_card")
    @shielded
    async def advance_opencode_card(self, ref: Ref) -> StepSchedule | None:
        async with self.desk.db.transaction() as tx:
            card = await tx.lock(Card, ref.id)
            if card is None or card.state is CardState.CLOSED:
                return None
            if card.state is CardState.OPEN and (pause := await replies.remind_when_due(self.desk, tx, card)):
                return StepSchedule(pause=pause)
            binding = await tx.get_one(Binding, card.binding_id)
        if card.state is CardState.OPEN:
            await release_if_deleted(self.desk, binding)
            return None
        if host := self._here(binding.host):
            return await _while_open(host, replies.send_decision(host, binding, card)) or StepSchedule()
        return self._on(binding.host)

    @activity.defn(name="give_up_opencode_card")
    async def give_up_opencode_card(self, ref: Ref) -> None:
        async with self.desk.db.transaction() as tx:
            card = await tx.lock(Card, ref.id)
            if card and card.state is CardState.DECIDED:
                await replies.reopen(self.desk, tx, card, _FAULT)

    @activity.defn(name="run_opencode_errand")
    @shielded
    async def run_opencode_errand(self, ref: Ref) -> StepSchedule | None:
        async with self.desk.db.transaction() as tx:
            errand = await tx.get(HostCommand, ref.id)
            if errand is None or errand.ended_at:
                return None
            if any(each.seq < errand.seq for each in await opencode.open_host_commands(tx, errand.address)):
                return _UNTIL_NUDGED
        if host := self._here(errand.host):
            return await _while_open(host, carry_out(host, errand))
        return self._on(errand.host)

    @activity.defn(name="give_up_opencode_errand")
    async def give_up_opencode_errand(self, ref: Ref) -> None:
        async with self.desk.db.transaction() as tx:
            errand = await tx.get(HostCommand, ref.id)
        if errand:
            await end_host_command(self.desk, errand, problem=_FAULT)

    async def _run_turn(self, host: Host, binding: Binding, turn: Turn) -> None:
        await self._end_turn(Ref(id=turn.id), await run_turn(host, binding, turn))

    async def _end_turn(self, ref: Ref, ending: outcome.TurnOutcome | None) -> None:
        async with self.desk.db.transaction() as tx:
            found = await opencode.lock_turn(tx, ref.id)
            if found and not found[1].ended_at:
                # A prompt that OpenCode has must be read back, never sent again.
                fault = outcome.TurnOutcome(
                    TurnState.LOST if found[1].started_at else TurnState.FAILED, _FAULT
                )
                await outcome.end_turn(self.desk, tx, *found, ending or fault)

    def _here(self, name: str) -> Host | None:
        host = self.desk.shared(Hosting).host
        return host if host and host.name == name and not host.closing.is_set() else None

    def _on(self, name: str) -> StepSchedule:
        queue = host_queue(self.desk, name)
        # Already on that queue, the host is shutting down.
        return StepSchedule(task_queue=queue, pause=2 if activity.info().task_queue == queue else 0)


async def _while_open(host: Host, work: Awaitable[None]) -> StepSchedule | None:
    """Runs `work` until it ends or the host shuts down.

    A shutdown does not wait for a turn: OpenCode works on, and the next start reads the result back.
    """
    try:
        await unless(_once_set(host.closing), work)
    except RestartStep:
        return StepSchedule()
    return None


async def _once_set(event: asyncio.Event) -> NoReturn:
    await event.wait()
    raise RestartStep
