"""One person's request, in a topic of its own, so that all that the bot says there is about it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from demo.telegram import Seat
from demo.telegram.chats import Message

_PATIENCE_SECONDS = 120
_LOOK_SECONDS = 0.2
_UNCERTAIN = (
    "outcome is uncertain",
    "did not confirm",
    "could not confirm",
    "cannot check",
    "may have acted",
)
_FAILED = (
    "fault on my side",
    " was not opened",
    " was not posted",
    "I could not",
    "cannot be reached",
    "cannot be read",
    "rejected the API key",
    "nearly full",
    "did not finish",
    "not done, because",
)


class Ending(StrEnum):
    ANSWERED = "answered"
    NOTICED = "noticed"  # told that it failed
    UNCERTAIN = "uncertain"  # told that nobody knows
    LOST = "lost"


class GaveUp(Exception):
    """The person got a notice instead of what they waited for, or nothing."""


def offers_to_send_again(message: Message) -> bool:
    return "Send again" in message.buttons


def is_notice(message: Message) -> bool:
    """Whether it ends a request without its result."""
    worded = any(words in message.text for words in (*_UNCERTAIN, *_FAILED))
    return ("Retry" in message.buttons or worded) and not offers_to_send_again(message)


@dataclass(eq=False)
class Request:
    tag: str  # in its question, its answer and whatever it publishes
    kind: str
    seat: Seat
    ending: Ending = Ending.LOST
    notice: str = ""
    questions: int = 0
    approved: bool = False
    resends: int = 0
    moves: list[float] = field(default_factory=list)  # when the person did something
    ended_at: float = 0
    effects: dict[str, Callable[[], int]] = field(default_factory=dict)  # how often the outside got each

    @property
    def answer(self) -> str:
        return f"Answer to {self.tag}"

    def ask(self, text: str) -> None:
        self.questions += 1
        self.say(f"/ask {text}")

    def say(self, text: str) -> None:
        self.moved()
        self.seat.say(text)

    def tap(self, message: Message, label: str) -> None:
        self.moved()
        self.seat.start_tap(message, label)

    def moved(self) -> None:
        self.moves.append(time.monotonic())

    async def hear(self, words: str, button: str | None = None) -> Message:
        """The message with these words. While waiting, the person takes each offer to send one again."""
        give_up_at = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            said = self.seat.bot_messages
            matching = (m for m in said if words in m.text and (button is None or button in m.buttons))
            if found := next(matching, None):
                return found
            for message in (message for message in said if not message.read):
                message.read = True
                self._take_in(message)
            await asyncio.sleep(_LOOK_SECONDS)
        self.ending = Ending.LOST
        raise GaveUp

    def _take_in(self, message: Message) -> None:
        if offers_to_send_again(message):
            self.resends += 1
            self.tap(message, "Send again")
        elif is_notice(message):
            in_doubt = any(words in message.text for words in _UNCERTAIN)
            self.ending, self.notice = Ending.UNCERTAIN if in_doubt else Ending.NOTICED, message.text
            raise GaveUp
