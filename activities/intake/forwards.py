"""Finds the comments in a batch of updates. Telegram sends one just before the forwards that it is about."""

from collections.abc import Sequence
from contextlib import suppress

from infra.telegram.updates import MalformedUpdate, parse_update
from models.chat.pieces import sent_together
from models.telegram.types import Address, Incoming, Person, RawUpdate


def comments_on_forwards(batch: Sequence[RawUpdate]) -> set[int]:
    """The ids of the updates whose sender's next message in that chat is a forward, sent with it."""
    comments = set()
    latest: dict[tuple[Address, Person | None], tuple[int, int]] = {}
    for raw in batch:
        with suppress(MalformedUpdate):  # the inbox parks it
            if isinstance(message := parse_update(raw.body), Incoming):
                earlier = latest.get((message.address, message.sender))
                if earlier and message.forwarded and sent_together(earlier[1], message.sent_at):
                    comments.add(earlier[0])
                latest[message.address, message.sender] = raw.id, message.sent_at
    return comments
