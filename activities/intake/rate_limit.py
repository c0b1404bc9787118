"""The rate limit of a workspace's requests, so that one workspace cannot starve the others."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from uuid import UUID

from pydantic import Field

from activities.desk import Desk
from activities.update_context import MessageContext
from infra.db import workspaces
from infra.environment import FromEnvironment
from models.workspaces.tables import DEFAULT_SLUG

_OPERATORS_SHARE = 10  # the default workspace is the operator's own, and often the only one


class FloodSettings(FromEnvironment):
    workspace_requests_per_minute: int = Field(
        120,
        ge=0,
        description="a whole number, or 0 for no limit; the default workspace gets ten times as many",
    )


async def is_refused(said: MessageContext) -> bool:
    """Counts the request. Past the limit, its sender is told once for the rest of the minute.

    The minute is the one in which it was sent, so a backlog after downtime is no flood. Each process counts
    what it receives, because a shared count would make a workspace's updates wait for each other.
    """
    limit = said.desk.configured(FloodSettings).workspace_requests_per_minute
    actor, (minute, second) = said.actor, divmod(said.message.sent_at, 60)
    number = next(said.desk.shared(_counters)(actor.workspace_id, minute))
    if not limit or number <= limit:
        return False
    default = await workspaces.by_slug(said.tx, DEFAULT_SLUG)
    if default and default.id == actor.workspace_id and number <= (limit := limit * _OPERATORS_SHARE):
        return False
    await said.desk.outbox.post(
        said.tx,
        f"flood:{actor.address.chat_id}:{actor.address.topic_id}:{actor.user_id}:{minute}",
        actor,
        f"Please slow down: your team is past its limit of {limit:,} requests a minute. I did not take this "
        f"message, and will take no other for {60 - second} s. Send it again after that.",
        reply_to=said.message.message_id,
    )
    return True


def _counters(_: Desk) -> Callable[[UUID, int], Iterator[int]]:
    return lru_cache(maxsize=4096)(lambda workspace_id, minute: count(1))
