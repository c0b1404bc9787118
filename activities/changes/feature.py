"""The declarations of the card of changes."""

from activities.changes.action import MAKE_CHANGES
from activities.changes.buttons import PULL_STEP
from activities.changes.proposals import propose_changes
from activities.feature import Feature

FEATURE = Feature(order=42, tools=[propose_changes], actions=[MAKE_CHANGES], callbacks=[PULL_STEP])
