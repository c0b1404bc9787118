"""The source tools, and the upkeep that leaves no copy of a repository that is no longer connected."""

import time

from activities.desk import Desk
from activities.feature import Feature, PeriodicTask
from activities.source.tools import SOURCE_TOOLS
from infra.db import source


async def _drop_disconnected(desk: Desk) -> None:
    started = time.time()
    async with desk.db.transaction() as tx:
        connected = await source.connected(tx)
    await desk.mirrors.keep_only((repository_id.hex for repository_id in connected), as_of=started)


FEATURE = Feature(
    order=30,
    tools=[tool.for_runs for tool in SOURCE_TOOLS],
    chores=[PeriodicTask(_drop_disconnected, every=900)],
)
