"""GitHub's command, tools, actions and upkeep."""

from activities.feature import Chore, Feature
from activities.github.command import GITHUB
from activities.github.news import NewsActivities, forget_old_news
from activities.github.polling import PollSettings, poll_watched
from activities.github.reading import TOOLS
from activities.github.sign_in import SignInActivities
from activities.github.syncing import SyncActivities
from activities.github.writing import OPEN_ISSUE, POST_COMMENT, propose_comment, propose_issue

FEATURE = Feature(
    order=40,
    settings=[PollSettings],
    activities=[NewsActivities, SignInActivities, SyncActivities],
    chores=[Chore(poll_watched, every=0.1), Chore(forget_old_news, every=3600)],
    commands=[GITHUB],
    tools=[*TOOLS, propose_issue, propose_comment],
    actions=[OPEN_ISSUE, POST_COMMENT],
)
