"""Telegram's flood control: about one message a second in a chat, 20 a minute in a group, 30 a second."""

import math
import time
from collections import defaultdict, deque

from demo.telegram.rules import Rejection

# As (messages, seconds). Telegram lets a short burst through in one chat.
CHAT_LIMIT = (5, 1.0), (20, 15.0)
GROUP_LIMIT = (*CHAT_LIMIT, (20, 60.0))
BOT_LIMIT = ((30, 1.0),)


class Flood:
    def __init__(self) -> None:
        self.enforced = False
        self.refusals = 0
        self._held: dict[int, float] = {}
        self._in_chat: defaultdict[tuple[int, bool], deque[float]] = defaultdict(lambda: deque(maxlen=30))
        self._in_all: deque[float] = deque(maxlen=30)

    def hold(self, chat_id: int, seconds: float) -> None:
        """Answers 429 to everything for this chat, for so long."""
        self._held[chat_id] = time.monotonic() + seconds

    def check(self, chat_id: int, *, counts: bool, edit: bool = False) -> None:
        """Drafts and typing do not count. A chat's edits are counted apart from its new messages."""
        now = time.monotonic()
        free_at = self._held.get(chat_id, 0.0)
        if self.enforced and counts:
            limits = GROUP_LIMIT if chat_id < 0 else CHAT_LIMIT
            free_at = max(
                free_at, _free_at(self._in_chat[chat_id, edit], limits), _free_at(self._in_all, BOT_LIMIT)
            )
        if free_at > now:
            self.refusals += 1
            wait = math.ceil(free_at - now)
            raise Rejection(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        if counts:
            self._in_chat[chat_id, edit].append(now)
            self._in_all.append(now)


def _free_at(sent: deque[float], limits: tuple[tuple[int, float], ...]) -> float:
    return max((sent[-count] + seconds for count, seconds in limits if len(sent) >= count), default=0.0)
