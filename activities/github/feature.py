"""GitHub's tools and actions."""

from activities.feature import Feature
from activities.github.issues import OPEN_ISSUE, propose_issue

FEATURE = Feature(order=40, tools=[propose_issue], actions=[OPEN_ISSUE])
