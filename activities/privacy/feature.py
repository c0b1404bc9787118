"""Privacy's declarations."""

from activities.desk import Desk
from activities.feature import Command, Feature, PeriodicTask
from activities.privacy import commands, erasure
from infra.db import retention


async def expire(desk: Desk) -> None:
    await retention.expire(desk.db)


FEATURE = Feature(
    order=85,
    commands=[Command("privacy", "What is kept, and how to erase it", commands.privacy, public=True)],
    callbacks=[commands.ERASE, commands.DELETE_WORKSPACE],
    chores=[PeriodicTask(expire, every=3600), PeriodicTask(erasure.process_tombstones, every=10)],
)
