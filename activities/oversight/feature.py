"""Updates the daily tallies of charges, so that neither a budget nor a page has to sum a whole month."""

from activities.desk import Desk
from activities.feature import Feature, PeriodicTask
from infra.db import tallies


async def tally_charges(desk: Desk) -> None:
    has_more = True
    while has_more:
        async with desk.db.transaction() as tx:
            has_more = await tallies.add_settled(tx)


FEATURE = Feature(chores=[PeriodicTask(tally_charges, every=600)])
