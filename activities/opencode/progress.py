"""A turn's one progress card and its typing heartbeat. Neither can delay or fail the turn."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import NoReturn

from activities.delivery.progress import progress_card, typing
from activities.desk import Desk
from activities.opencode.buttons import ButtonKind
from infra.db import opencode
from infra.opencode import wire
from models.opencode import texts as cards
from models.opencode.tables import Binding, Turn
from models.opencode.types import TextPart, ToolUse, Transcript
from models.rows import now
from models.telegram.types import Keyboard
from models.text.shorten import counted

_TYPING_SECONDS = 0.1  # the prompt goes first
_FIRST_SECONDS = 0.7  # an answer that is quicker than this needs no card
_REFRESH_SECONDS = 1
_CLOCK_SECONDS = 5  # between edits in which only the time changes


class Progress:
    def __init__(self, desk: Desk, turn: Turn) -> None:
        self.note: str | None = None
        self._desk = desk
        self._turn = turn
        self._keyboard = ((ButtonKind.CANCEL.button("Cancel", turn.id),),)
        self._tools: dict[str, ToolUse] = {}
        self._subagent_steps: dict[str, ToolUse] = {}
        self._steps: set[str] = set()
        self._passage_id: str | None = None
        self._pieces: list[str] = []
        self._shown: str | None = None
        self._shown_at = 0.0

    def take(self, event: wire.SessionEvent) -> None:
        match event:
            case wire.MessageChanged(message=message) if message.parent_id and not message.housekeeping:
                self._steps.add(message.id)
            case wire.PartChanged(part=ToolUse() as use):
                self._tools[use.id] = use
            case wire.PartChanged(part=TextPart() as passage) if event.message_id in self._steps:
                self._passage_id, self._pieces = passage.id, [passage.text]
            case wire.TextAdded() if event.part_id == self._passage_id:  # and so is not reasoning
                self._pieces.append(event.text)
            case wire.StatusChanged():
                self.note = event.retrying and f"Trying the model again: {event.retrying}"

    def take_from_other_session(self, event: wire.SessionEvent) -> None:
        """Keeps the latest tool of each of this turn's subagents."""
        if isinstance(event, wire.PartChanged) and isinstance(use := event.part, ToolUse):
            is_ours = any(each.subagent_session_id == event.session_id for each in self._tools.values())
            shown = self._subagent_steps.get(event.session_id)
            if is_ours and (use.is_running or not shown or not shown.is_running or shown.id == use.id):
                self._subagent_steps[event.session_id] = use

    def catch_up(self, transcript: Transcript) -> None:
        self._tools = {use.id: use for use in transcript.tools}
        self._steps |= {step.id for step in transcript.steps if not step.housekeeping}

    async def keep_showing(self) -> NoReturn:
        desk, turn = self._desk, self._turn
        async with contextlib.AsyncExitStack() as stack:
            heartbeat = await stack.enter_async_context(contextlib.AsyncExitStack())
            await asyncio.sleep(_TYPING_SECONDS)
            await heartbeat.enter_async_context(typing(desk, turn.address))
            await asyncio.sleep(_FIRST_SECONDS - _TYPING_SECONDS)
            card = await stack.enter_async_context(progress_card(desk, turn.actor, turn.key("card")))
            waiting = False
            while True:
                # Cancelling a query would cost its connection.
                was_waiting, waiting = waiting, await asyncio.shield(self._refresh(card.show))
                if waiting:  # no typing while the turn waits for the user
                    await heartbeat.aclose()
                elif was_waiting:
                    await heartbeat.enter_async_context(typing(desk, turn.address))
                await asyncio.sleep(_REFRESH_SECONDS)

    async def _refresh(self, show: Callable[[str, Keyboard], object]) -> bool:
        """Whether the turn waits for the user."""
        async with self._desk.db.transaction() as tx:
            found = await opencode.lock_turn(tx, self._turn.id)
            if found is None or found[1].ended_at:
                return True
            binding, turn = found
            waiting = bool(await opencode.lock_open_cards(tx, binding.id))
            held = await opencode.count_held(tx, binding.id) if turn.started_at else 0
            text = self._text(binding, turn, waiting, held)
            content = text.partition("\n")[2]
            clock_is_stale = not waiting and time.monotonic() - self._shown_at >= _CLOCK_SECONDS
            if turn.has_card and content == self._shown and not clock_is_stale:
                return waiting
            self._shown, self._shown_at = content, time.monotonic()
            if turn.has_card:
                show(text, self._keyboard)
            else:
                turn.has_card = True
                await self._desk.outbox.post(
                    tx,
                    turn.key("card"),
                    turn.actor,
                    text,
                    keyboard=self._keyboard,
                    subject_id=turn.id,
                    silent=True,
                )
        return waiting

    def _text(self, binding: Binding, turn: Turn, waiting: bool, held: int) -> str:
        notes = [self.note or "", "Waiting for your answer." if waiting else ""]
        if held:
            notes.append(f"{counted(held, 'message')} will be sent after this turn.")
        self._pieces = ["".join(self._pieces)]
        return cards.progress_card(
            list(self._tools.values()),
            binding.folder or "",
            (now() - (turn.started_at or turn.due_at)).total_seconds(),
            note=" ".join(filter(None, notes)),
            live_text=self._pieces[0] if binding.streaming else "",
            subagent_steps=self._subagent_steps,
        )
