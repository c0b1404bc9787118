"""Keeps the daily tallies up, so that neither a budget nor a page sums a month of charges."""

from activities.desk import Desk
from activities.feature import Chore, Feature
from infra.db import tallies


async def tally_charges(desk: Desk) -> None:
    has_more = True
    while has_more:
        async with desk.db.transaction() as tx:
            has_more = await tallies.add_settled(tx)


FEATURE = Feature(chores=[Chore(tally_charges, every=600)])
