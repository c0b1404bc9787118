"""Coding's declarations."""

from activities.coding import conversation, policies, proposals, publish, tasks
from activities.coding.steps import TaskActivities
from activities.coding.workshop import CodingSettings, Workshop
from activities.feature import Callback, Chore, Command, Feature
from models.jobs import Queue

FEATURE = Feature(
    order=45,
    settings=[CodingSettings],
    activities=[TaskActivities],
    chores=[
        Chore(lambda desk: desk.shared(Workshop).report(), every=10, queue=Queue.CODING),
        Chore(lambda desk: desk.shared(Workshop).tidy(), every=60, queue=Queue.CODING),
    ],
    commands=[
        Command("task", "Have Codex make a change and open a pull request", proposals.order, slow=True),
        Command("policy", "How tasks are set up and checked", policies.command),
        Command("cancel", "", conversation.cancel_by_reply, applies=conversation.is_about_task),
    ],
    callbacks=[
        Callback(tasks.CANCEL, conversation.cancel_by_button),
        Callback(tasks.RETRY, conversation.retry),
        Callback(tasks.ANSWER, conversation.answer),
    ],
    listen=conversation.listen,
    status=conversation.status,
    actions=[proposals.START, publish.PUBLISH],
    tools=[proposals.propose_task],
)
