"""Privacy's declarations."""

from activities.feature import Chore, Command, Feature
from activities.privacy import command, erasure, retention

FEATURE = Feature(
    order=85,
    commands=[Command("privacy", "What is kept, and how to erase it", command.privacy, public=True)],
    callbacks=[command.ERASE, command.DELETE_WORKSPACE],
    chores=[Chore(retention.expire, every=3600), Chore(erasure.tend_tombstones, every=10)],
)
