"""GitHub's command, tools, actions and upkeep."""

from activities.feature import Feature, PeriodicTask
from activities.github.actions import OPEN_ISSUE, POST_COMMENT, propose_comment, propose_issue
from activities.github.commands import GITHUB
from activities.github.events import GitHubEventActivities, remove_old_events
from activities.github.polling import PollSettings, poll_watched
from activities.github.read_tools import TOOLS
from activities.github.sign_in import SignInActivities
from activities.github.sync import SyncActivities

FEATURE = Feature(
    order=40,
    settings=[PollSettings],
    activities=[GitHubEventActivities, SignInActivities, SyncActivities],
    chores=[PeriodicTask(poll_watched, every=0.1), PeriodicTask(remove_old_events, every=3600)],
    commands=[GITHUB],
    tools=[*TOOLS, propose_issue, propose_comment],
    actions=[OPEN_ISSUE, POST_COMMENT],
)
