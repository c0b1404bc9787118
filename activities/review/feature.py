"""The reviewer's declarations."""

from activities.coding import tasks
from activities.feature import Callback, Command, Feature
from activities.review import chat, findings, queue
from activities.review.steps import ReviewActivities

FEATURE = Feature(
    order=46,
    activities=[ReviewActivities],
    commands=[
        Command("review", "Review a pull request, or turn automatic reviews on", chat.command, slow=True)
    ],
    callbacks=[
        Callback(queue.EXPLAIN, findings.explain, slow=True),
        Callback(queue.FIX, findings.fix, slow=True),
        Callback(queue.DISMISS, findings.dismiss, slow=True),
        Callback(tasks.REVIEW, chat.review_task, slow=True),
    ],
    listen=findings.take_reason,
    status=chat.status,
    actions=[chat.START],
    tools=[chat.propose_review],
)
