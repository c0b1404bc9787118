"""The reviewer's declarations."""

from activities.feature import Command, Feature
from activities.review import chat
from activities.review.steps import ReviewActivities

FEATURE = Feature(
    order=46,
    activities=[ReviewActivities],
    commands=[
        Command("review", "Review a pull request, or turn automatic reviews on", chat.command, slow=True)
    ],
    status=chat.status,
    actions=[chat.START],
    tools=[chat.propose_review],
)
