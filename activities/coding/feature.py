"""Coding's declarations."""

from activities.coding import buttons, commands, conversation, proposals, publish, tasks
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
        Command("task", "Have Codex make a change and open a pull request", proposals.task_command),
        Command("policy", "How tasks are set up and checked", commands.command),
        Command("cancel", "", conversation.cancel_by_reply, applies=conversation.is_about_task),
    ],
    callbacks=[
        Callback(tasks.CANCEL, conversation.cancel_by_button),
        Callback(tasks.RETRY, conversation.retry),
        Callback(tasks.ANSWER, conversation.answer),
        Callback(tasks.REPAIR, conversation.repair),
        Callback(tasks.ALLOW, buttons.allow_and_retry),
        Callback(tasks.DIFF, buttons.show_diff, slow=True),
    ],
    listen=conversation.listen,
    status=conversation.status,
    actions=[proposals.START, publish.PUBLISH, publish.PUBLISH_BY_ADMIN],
    tools=[proposals.propose_task],
)
