"""Long polling. An update is acknowledged only after it is committed, so none is lost."""

from activities.desk import Desk
from activities.intake.inbox import receive
from infra.logs import log
from models.failures import CallFailed

_WAIT_SECONDS = 20


async def poll(desk: Desk) -> None:
    """Runs until something fails. Starting again repeats at most one batch, which the inbox ignores."""
    offset = None
    try:
        while True:
            updates = await desk.telegram.updates(offset, _WAIT_SECONDS)
            for update in updates:
                await receive(desk, update)
            # An old offset would swallow the lower ids that Telegram can use after a quiet week.
            offset = updates[-1].id + 1 if updates else None
    except CallFailed as failure:
        log.warning("poll_failed", cause=failure.cause)
