"""Tells people when their request waits for a host that is offline."""

import asyncio

from activities.desk import Desk
from activities.opencode.host_commands import end_host_command
from activities.opencode.mode import Mode
from infra.db import opencode
from models.opencode.tables import OFFLINE_AFTER
from models.text.markdown import literal

_LOOK_SECONDS = 5


async def watch_for_offline_hosts(desk: Desk) -> None:
    if not desk.shared(Mode).enabled:
        return
    # After an outage of the whole service, every machine needs this long to report in again.
    await asyncio.sleep(OFFLINE_AFTER.total_seconds())
    while True:
        async with desk.db.transaction() as tx:
            turns, errands = await opencode.stranded(tx)
            for turn, host in turns:
                text = f"The machine {host} is offline. This continues when it is back, or /cancel drops it."
                await desk.outbox.post(
                    tx, turn.key("offline"), turn.actor, literal(text), reply_to=turn.reply_to
                )
        for errand in errands:
            await end_host_command(
                desk, errand, problem=f"The machine {errand.host} is offline. Try again when it is back."
            )
        await asyncio.sleep(_LOOK_SECONDS)
