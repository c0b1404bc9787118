"""Sends a turn's prompt once and follows it. The outcome is always read back; events only say when."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import NoReturn

from activities.delivery.progress import alongside
from activities.opencode import inheritance, messages, submission
from activities.opencode import outcome as outcomes
from activities.opencode.authorization import check_may_act
from activities.opencode.host import Host, SessionConnection
from activities.opencode.outcome import TurnOutcome
from activities.opencode.progress import Progress
from activities.opencode.turn_details import with_details
from infra.db import opencode
from infra.db.database import Tx
from infra.interruptions import unless, wait_at_most
from infra.opencode import wire
from infra.opencode.stream import follow
from models.chat.runs import RunCause
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected, Released, Succeeded, Unknown
from models.failures import CallFailed, NotSent, Problem, Refused, Uncertain
from models.opencode.slash import COMPACT
from models.opencode.tables import Accepted, Binding, Turn, TurnInput, TurnState
from models.opencode.types import OpenCodeCause, OpenCodeError, Transcript, new_message_id
from models.rows import now

_LOOK_SECONDS = 5
# OpenCode loads plugins and reads files between taking a prompt and reporting that it is busy.
_TIME_TO_BEGIN = timedelta(seconds=90)
_TIME_TO_ARRIVE = timedelta(seconds=10)


class RestartStep(Exception):
    """The turn or its server is no longer as it was found, so the step starts over."""


async def run_turn(host: Host, binding: Binding, turn: Turn) -> TurnOutcome:
    progress = Progress(host.desk, turn)
    try:
        progress.note = None if host.running_client(binding) else "Starting OpenCode…"
        async with alongside(progress.keep_showing()), host.reach(binding) as link:
            progress.note = None
            return await _RunningTurn(host, link, binding, turn, progress).until_it_ends()
    except Problem as problem:
        return TurnOutcome(TurnState.FAILED, str(problem))
    except CallFailed as failure:
        was_sent = turn.started_at is not None and not isinstance(failure, Refused)
        return outcomes.LOST if was_sent else outcomes.failure(failure.cause)


class _RunningTurn:
    def __init__(
        self, host: Host, link: SessionConnection, binding: Binding, turn: Turn, progress: Progress
    ) -> None:
        self._desk = host.desk
        self._host = host
        self._link = link
        self._client = link.client
        self._binding = binding
        self._turn = turn
        self._progress = progress
        self._listening = asyncio.Event()
        self._changed = asyncio.Event()
        self._went_idle = False
        self._error: OpenCodeError | None = None
        self._time_to_begin = _TIME_TO_BEGIN
        self._resumes = turn.started_at is not None
        self._was_aborted = False
        self._sent_at: datetime | None = None  # by this attempt, which may be long after the turn's start

    async def until_it_ends(self) -> TurnOutcome:
        with self._desk.db.notifications.watch(self._turn.id) as changed:
            try:
                return await unless(
                    self._server_gone(),
                    unless(self._watch_for_cancel(changed), unless(self._listen(), self._work())),
                )
            except Uncertain as failure:
                if self._turn.started_at and failure.cause == OpenCodeCause.STREAM_LOST:
                    return outcomes.LOST
                raise

    async def _work(self) -> TurnOutcome:
        # A session is busy without a turn of ours when it is used from a terminal.
        while self._turn.started_at is None and await self._is_busy():
            self._progress.note = "Waiting for the session to finish what it is doing."
            await self._pause()
        # An error before the first step is reported on the stream alone.
        await self._listening.wait()
        if not self._turn.sent and (refusal := await self._send()):
            return refusal
        windows: dict[str, int] = {}
        with contextlib.suppress(CallFailed):  # read now, so that the answer does not wait for it
            windows = await self._client.context_windows()
        while True:
            await self._pause()
            with contextlib.suppress(NotSent, Uncertain):  # the stream decides when OpenCode is lost
                if ending := await self._look():
                    return await with_details(self._client, self._turn, ending, windows)

    async def _send(self) -> TurnOutcome | None:
        session = await inheritance.catch_up(self._host, self._binding, self._link)
        binding, inputs = await self._claim()
        submit = await submission.prepare(self._desk, self._link, session, binding, self._turn, inputs)

        async def admit(tx: Tx, _: Effect) -> None:
            found = await opencode.lock_turn(tx, self._turn.id)
            if found is None or found[1].cancelling:  # while its files were being fetched
                raise Refused(RunCause.STOPPED)
            for author in {each.actor for each in inputs}:
                await check_may_act(self._desk, tx, author, self._host.name)

        async def call() -> Accepted:
            self._error, self._sent_at = None, now()
            await submit()
            return Accepted()

        async def find() -> Accepted | None:
            if (prompt_id := await self._prompt_id()) is None:
                return None
            await self._client.message(session.id, prompt_id)
            return Accepted()

        async def record(tx: Tx, _: Effect, outcome: Outcome[Accepted]) -> None:
            if isinstance(outcome, Succeeded):
                await opencode.mark_sent(tx, self._turn.id)

        turn = self._turn
        intent = Intent(turn.key("prompt"), EffectKind.OPENCODE_PROMPT, Accepted, turn.workspace_id, turn.id)
        outcome = await self._desk.ledger.perform(intent, call, admit=admit, record=record, find=find)
        if outcome == Rejected(RunCause.STOPPED):
            return outcomes.CANCELLED
        if isinstance(outcome, Unknown):
            self._time_to_begin = _TIME_TO_ARRIVE
        return outcomes.failure(outcome.cause) if isinstance(outcome, Rejected | Released) else None

    async def _claim(self) -> tuple[Binding, list[TurnInput]]:
        """Closes the turn to further messages and fixes the id of its prompt."""
        async with self._open_turn() as (tx, binding, turn):
            if turn.state is TurnState.WAITING and await self._may_begin(tx, binding, turn):
                turn.state, turn.started_at, turn.message_id = TurnState.RUNNING, now(), new_message_id(now())
                turn.agent = binding.agent
            if turn.state is not TurnState.WAITING:
                return binding, await opencode.inputs_of(tx, turn.id)
        raise RestartStep

    async def _may_begin(self, tx: Tx, binding: Binding, turn: Turn) -> bool:
        """Whether the turn may start now. An earlier lost turn is resumed first, to deliver its answer."""
        lost = await messages.lost_turn(tx, binding)
        if lost and lost.seq < turn.seq:
            await messages.repeat(self._desk, tx, lost, lost.actor)
            return False
        return turn.due_at <= now()

    async def _look(self) -> TurnOutcome | None:
        went_idle, self._went_idle = self._went_idle, False
        if went_idle and (transcript := await self._read()).concluded:
            return self._ending(transcript)
        if await self._is_busy():
            if self._turn.cancelling:
                async with self._open_turn():  # an attempt that wakes up late must not abort the next turn
                    await self._client.abort(self._link.session_id)
                self._was_aborted = True
            return None
        transcript = await self._read()
        if not transcript.steps and not self._error:
            return None if self._may_yet_begin() else self._without_a_step()
        # It may have begun between the two questions above, and even ended.
        return None if await self._is_busy() else self._ending(await self._read())

    def _ending(self, transcript: Transcript) -> TurnOutcome:
        turn = self._turn
        return outcomes.outcome_of(
            transcript, self._error, cancelled=turn.cancelling, is_compaction=turn.command == COMPACT
        )

    def _without_a_step(self) -> TurnOutcome:
        return outcomes.CANCELLED if self._turn.cancelling else outcomes.NEVER_BEGAN

    def _may_yet_begin(self) -> bool:
        sent_at = self._sent_at or self._turn.started_at or now()
        server_is_newer = self._link.started_at is not None and self._link.started_at > sent_at
        return not server_is_newer and not self._was_aborted and now() - sent_at < self._time_to_begin

    async def _read(self) -> Transcript:
        if (prompt_id := await self._prompt_id()) is None:
            return Transcript()
        return await self._client.transcript(self._link.session_id, prompt_id) or Transcript()

    async def _prompt_id(self) -> str | None:
        if self._turn.command == COMPACT and self._turn.started_at:
            return await self._client.compaction_since(self._link.session_id, self._turn.started_at)
        return self._turn.message_id

    async def _is_busy(self) -> bool:
        return self._link.session_id in await self._client.busy_sessions()

    async def _pause(self) -> None:
        await wait_at_most(self._changed, _LOOK_SECONDS)
        self._changed.clear()

    async def _listen(self) -> None:
        async with contextlib.aclosing(follow(self._client)) as events:
            async for event in events:
                if isinstance(event, wire.Connected):
                    await self._connected()
                elif isinstance(event, wire.Interrupted):
                    self._progress.note = "Reconnecting to OpenCode…"
                elif isinstance(event, wire.SessionEvent) and event.session_id == self._link.session_id:
                    self._take(event)
                elif isinstance(event, wire.SessionEvent):
                    self._progress.take_from_other_session(event)

    async def _connected(self) -> None:
        self._progress.note = None
        follows_a_gap = self._resumes or self._listening.is_set()
        self._listening.set()
        if follows_a_gap and self._turn.started_at:
            self._changed.set()
            with contextlib.suppress(CallFailed):
                self._progress.catch_up(await self._read())

    def _take(self, event: wire.SessionEvent) -> None:
        self._progress.take(event)
        if isinstance(event, wire.SessionFailed) and not event.mishap.is_abort:
            self._error = event.mishap
            self._changed.set()
        elif isinstance(event, wire.StatusChanged) and (not event.busy or self._turn.cancelling):
            self._went_idle = not event.busy
            self._changed.set()

    async def _watch_for_cancel(self, changed: asyncio.Event) -> NoReturn:
        """Notices a Cancel, made in any process."""
        if self._resumes:  # one may have come while the server was being reached
            changed.set()
        while True:
            await changed.wait()
            changed.clear()
            async with self._open_turn():
                self._changed.set()

    async def _server_gone(self) -> NoReturn:
        await self._link.gone.wait()
        raise RestartStep

    @contextlib.asynccontextmanager
    async def _open_turn(self) -> AsyncIterator[tuple[Tx, Binding, Turn]]:
        async with self._desk.db.transaction() as tx:
            found = await opencode.lock_turn(tx, self._turn.id)
            if found is None and self._turn.started_at and not self._turn.from_terminal:
                await self._client.abort(self._link.session_id)  # it was erased, and nobody would follow it
            if found is None or found[1].ended_at or found[0].session_id != self._link.session_id:
                raise RestartStep
            self._turn = found[1]
            yield tx, *found
