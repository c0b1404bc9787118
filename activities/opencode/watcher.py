"""Listens to one topic's session between and during turns, so that no request waits unseen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import NoReturn

from activities.opencode import cards, inheritance, messages
from activities.opencode.buttons import RECONNECT, ButtonKind
from activities.opencode.host import Host
from activities.opencode.texts import explain
from infra.db import opencode
from infra.db.database import Tx
from infra.logs import log
from infra.opencode import wire
from infra.opencode.client import OpenCodeClient
from infra.opencode.stream import follow
from models.failures import CallFailed, Refused, Uncertain
from models.jobs import JobKind
from models.opencode.tables import Binding, Card, Turn, TurnState
from models.opencode.types import OpenCodeCause, Request, Verdict, transcript_of
from models.rows import columns_of, now
from models.text.markdown import code, quote
from models.text.shorten import cut, paragraphs

_RECENT_MESSAGES = 50
_WITHDRAWN = "OpenCode is no longer waiting for this."
_UNLISTED = (
    "OpenCode would not tell me whether it asked for a permission while I was away. "
    "If this turn seems stuck, /cancel it and send it again."
)


class _Unbound(Exception):
    pass


class Watcher:
    def __init__(self, host: Host, binding: Binding, client: OpenCodeClient) -> None:
        self._host = host
        self._desk = host.desk
        self._binding = binding
        self._session_id = binding.session_id or ""
        self._client = client
        self._is_in_session = {self._session_id: True}
        self._busy = False
        self._has_cards = False

    async def run(self) -> None:
        """Ends when the topic has another session. A server that is lost is looked for until it is back."""
        with contextlib.suppress(_Unbound):
            await self._watch()

    async def _watch(self) -> NoReturn:
        while True:
            try:
                async with contextlib.aclosing(follow(self._client)) as events:
                    async for event in events:
                        await self._take(event)
            except CallFailed as failure:
                if isinstance(failure, Uncertain) and failure.cause == OpenCodeCause.STREAM_LOST:
                    await self._report_lost_stream()
                    await self._until_it_is_back()
                else:
                    log.warning("opencode_read_back_failed", cause=failure.cause)
                    await asyncio.sleep(1)

    async def _take(self, event: wire.Event) -> None:
        match event:
            case wire.Connected():
                # The turn comes first, because its agent decides how its requests are treated.
                await self._resume_lost_turn()
                await self._note_status(self._session_id in await self._client.busy_sessions())
                await self._read_requests()
            case wire.Asked(request=request) if await self._is_ours(request):
                async with self._bound() as (tx, binding):
                    self._has_cards = True
                    await cards.raise_card(self._desk, tx, binding, request)
            case wire.Answered() if self._has_cards:
                async with self._bound() as (tx, binding):
                    for card in await opencode.lock_open_cards(tx, binding.id):
                        if card.request_id == event.request_id:
                            await cards.close(
                                self._desk, tx, card, await _answered_how(tx, card, event.verdict)
                            )
            case wire.StatusChanged() if event.session_id == self._session_id:
                await self._note_status(event.busy)
            case wire.MessageChanged(message=message) if message.completed and self._has_cards:
                await self._close_withdrawn()

    async def _note_status(self, busy: bool) -> None:
        if busy and not self._busy:
            await self._mirror_terminal_turn()
        self._busy = busy

    async def _read_requests(self) -> None:
        await self._close_withdrawn()
        try:
            pending = {
                each.id: each for each in await self._client.pending_requests() if await self._is_ours(each)
            }
        except Refused:
            await self._report_unlisted_requests()
            return
        self._has_cards |= bool(pending)
        async with self._bound() as (tx, binding):
            for card in await opencode.lock_open_cards(tx, binding.id):
                if card.request_id not in pending:
                    await cards.close(self._desk, tx, card, _WITHDRAWN)
            for request in pending.values():
                await cards.raise_card(self._desk, tx, binding, request)

    async def _close_withdrawn(self) -> None:
        """Closes the cards of requests that OpenCode no longer waits for. An abort drops them silently."""
        async with self._bound() as (tx, binding):
            requests = [card.request for card in await opencode.lock_open_cards(tx, binding.id)]
        withdrawn = {each.id: each for each in requests if not await self._client.still_waits(each)}
        self._has_cards = len(withdrawn) < len(requests)
        async with self._bound() as (tx, binding):
            for card in await opencode.lock_open_cards(tx, binding.id):
                if card.request_id in withdrawn:
                    await cards.close(self._desk, tx, card, _WITHDRAWN)
        # OpenCode would keep listing them. Rejecting one rejects the whole session's, so none may be open.
        if withdrawn and not self._has_cards:
            alive = await self._sessions_that_wait()
            for request in (each for each in withdrawn.values() if each.session_id not in alive):
                with contextlib.suppress(Refused):
                    await self._client.reject(request)

    async def _sessions_that_wait(self) -> set[str]:
        """The ids of sessions with pending requests. Empty if OpenCode refuses to list them.

        Rejecting the withdrawn request may be the only way to make listing work again.
        """
        with contextlib.suppress(Refused):
            return {request.session_id for request in await self._client.pending_requests()}
        return set()

    async def _report_unlisted_requests(self) -> None:
        async with self._bound() as (tx, binding):
            turn = await opencode.last_started_turn(tx, binding.id)
            if (
                turn
                and not turn.ended_at
                and not self._has_cards
                and self._session_id in await self._client.busy_sessions()
            ):
                await self._desk.outbox.post(tx, turn.key("blind"), turn.actor, _UNLISTED)

    async def _is_ours(self, request: Request) -> bool:
        return await self._descends(request.session_id)

    async def _descends(self, session_id: str) -> bool:
        """Whether the session is the topic's own or that of one of its subagents."""
        if session_id not in self._is_in_session:
            try:
                parent_id = (await self._client.session(session_id)).parent_id
            except Refused:
                parent_id = None
            self._is_in_session[session_id] = parent_id is not None and await self._descends(parent_id)
        return self._is_in_session[session_id]

    async def _mirror_terminal_turn(self) -> None:
        async with self._bound() as (tx, binding):
            if await _has_running_turn(tx, binding):
                return
        recent = await self._client.messages(self._session_id, _RECENT_MESSAGES)
        prompt = next((each for each in reversed(recent) if each.is_prompt), None)
        transcript = prompt and transcript_of(prompt.id, recent)
        async with self._bound() as (tx, binding):
            if (
                prompt is None
                # It is the session's last prompt, but something else runs, such as a compaction.
                or (transcript and transcript.concluded and prompt.created_at < binding.bound_at)
                or await opencode.knows_prompt(tx, prompt.id)
                or await _has_running_turn(tx, binding)
            ):
                return
            turn = Turn(
                **columns_of(binding.actor), binding_id=binding.id, message_id=prompt.id, started_at=now()
            )
            turn.state, turn.sent, turn.from_terminal = TurnState.RUNNING, True, True
            turn.agent, before = prompt.agent, binding.choices
            await tx.insert(turn)
            await inheritance.adopt(tx, binding, prompt)
            changes = [
                f"The {name.lower()} here is now {code(value)}."
                for name, value in binding.choices.items()
                if value and before[name] not in (None, value)
            ]
            text = paragraphs("From the terminal:", quote(cut(prompt.text, 1000)), " ".join(changes))
            await self._desk.outbox.post(tx, turn.key("asked"), turn.actor, text, silent=not changes)
            await self._desk.jobs.start(tx, JobKind.OPENCODE_TURN, turn.id, turn.workspace_id)

    async def _resume_lost_turn(self) -> None:
        async with self._bound() as (tx, binding):
            if turn := await messages.lost_turn(tx, binding):
                await messages.repeat(self._desk, tx, turn, turn.actor)

    async def _report_lost_stream(self) -> None:
        """Tells the topic that the event stream is lost: once for each use, unless a turn reports it."""
        async with self._bound() as (tx, binding):
            turn = await opencode.last_turn(tx, binding.id)
            if turn and (turn.ended_at is None or turn.state in (TurnState.LOST, TurnState.FAILED)):
                return
            buttons = (
                ButtonKind.RESTART.button("Reconnect", binding.id, RECONNECT),
                ButtonKind.RESTART.button("Restart", binding.id),
            )
            key = f"opencode:{binding.id}:lost:{binding.used_at.timestamp()}"
            text = explain(OpenCodeCause.STREAM_LOST)
            await self._desk.outbox.post(tx, key, binding.actor, text, keyboard=(buttons,), silent=True)

    async def _until_it_is_back(self) -> None:
        while True:
            await asyncio.sleep(self._host.pool.limits.health_seconds)
            if await self._host.relocate(self._binding):
                return

    @contextlib.asynccontextmanager
    async def _bound(self) -> AsyncIterator[tuple[Tx, Binding]]:
        async with self._desk.db.transaction() as tx:
            binding = await tx.lock(Binding, self._binding.id)
            if binding is None or binding.session_id != self._session_id:
                raise _Unbound
            yield tx, binding


async def _answered_how(tx: Tx, card: Card, verdict: Verdict | None) -> str:
    """The status line of a card that was answered outside Telegram.

    One denial makes OpenCode deny all that the same session is waiting for.
    """
    if verdict is not Verdict.REJECT:
        return "Answered elsewhere: allowed." if verdict else "Answered elsewhere."
    denied = await opencode.last_denied_card(tx, card.binding_id)
    if denied and _step_of(denied.request) == _step_of(card.request):
        return "✗ Denied, together with the other request."
    return "Answered elsewhere: denied."


def _step_of(request: Request) -> tuple[str, str | None]:
    return request.session_id, request.message_id


async def _has_running_turn(tx: Tx, binding: Binding) -> bool:
    return any(turn.started_at for turn in await opencode.open_turns(tx, binding.id))
