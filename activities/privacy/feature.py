"""Privacy's declarations."""

from activities.desk import Desk
from activities.feature import Chore, Command, Feature
from activities.privacy import command, erasure
from infra.db import retention


async def expire(desk: Desk) -> None:
    await retention.expire(desk.db)


FEATURE = Feature(
    order=85,
    commands=[Command("privacy", "What is kept, and how to erase it", command.privacy, public=True)],
    callbacks=[command.ERASE, command.DELETE_WORKSPACE],
    chores=[Chore(expire, every=3600), Chore(erasure.tend_tombstones, every=10)],
)
