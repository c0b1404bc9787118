"""Content is deleted once it is older than its workspace's retention, and the usage ledger after 90 days."""

from activities.desk import Desk
from infra.db import retention


async def expire(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        periods = await retention.periods_in_use(tx)
    for statement in retention.expiries(periods):
        touched = retention.BATCH
        while touched == retention.BATCH:
            async with desk.db.transaction() as tx:
                touched = (await tx.exec(statement)).rowcount
