"""A guided tour: messages that the page suggests one after another."""

from collections.abc import Callable
from dataclasses import dataclass

from demo.telegram import Seat
from demo.telegram.rules import Json


@dataclass(frozen=True)
class TourStep:
    title: str
    user_id: int  # who sends it, in their private chat
    text: str
    then: str = "The bot is answering."  # shown between the sending and the end of the step
    is_done: Callable[[], bool] | None = None  # without one, the bot's first reply ends the step

    def json(self, seat: Seat) -> Json:
        messages = seat.messages
        sent = next((each for each in messages if each.text == self.text and not each.from_bot), None)
        answered = sent is not None and any(each.from_bot and each.id > sent.id for each in messages)
        return {
            "title": self.title,
            "member": self.user_id,
            "text": self.text,
            "then": self.then,
            "sent": sent is not None,
            "done": self.is_done() if self.is_done else answered,
        }
