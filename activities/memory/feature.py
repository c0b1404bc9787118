"""Memory's declarations."""

from activities.feature import Command, Feature, PeriodicTask
from activities.memory import commands, records
from activities.memory.edits import invalidate_edited
from activities.memory.extraction import MemoryActivities, MemorySettings, start_batches
from activities.memory.sharing import SHARE

FEATURE = Feature(
    order=60,
    settings=[MemorySettings],
    activities=[MemoryActivities],
    chores=[PeriodicTask(start_batches, every=5)],
    commands=[
        Command("remember", "Remember a fact here", commands.remember),
        Command("memory", "See, edit or forget what I remember", commands.memory),
    ],
    observe=invalidate_edited,
    actions=[SHARE],
    tools=[records.record_discussion],
    run_ended=records.settle,
)
