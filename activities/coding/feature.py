"""Coding's declarations."""

from activities.coding import commands, conversation, proposals, publish, tasks
from activities.coding.host import CodingHost, CodingSettings
from activities.coding.steps import TaskActivities
from activities.feature import Callback, Command, Feature, PeriodicTask
from models.jobs import Queue

FEATURE = Feature(
    order=45,
    settings=[CodingSettings],
    activities=[TaskActivities],
    chores=[
        PeriodicTask(lambda desk: desk.shared(CodingHost).report(), every=10, queue=Queue.CODING),
        PeriodicTask(lambda desk: desk.shared(CodingHost).tidy(), every=60, queue=Queue.CODING),
    ],
    commands=[
        Command(
            "task", "Have Codex make a change and open a pull request", proposals.task_command, slow=True
        ),
        Command("policy", "How tasks are set up and checked", commands.command),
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
