"""The assistant's declarations. It listens last, so it gets what no other feature took."""

from activities.chat import cancel, questions, requests
from activities.chat.outcome import RETRY
from activities.chat.steps import ChatActivities
from activities.feature import Callback, Command, Feature, PeriodicTask
from activities.update_context import ChatEventContext
from models.telegram.types import Edited, Stop


async def _observe(observed: ChatEventContext) -> None:
    match observed.event:
        case Stop() as stop:
            await cancel.stop_draft(observed.desk, observed.tx, stop)
        case Edited(message=message):
            await questions.apply_edit(observed.desk, observed.tx, message)


FEATURE = Feature(
    order=90,
    activities=[ChatActivities],
    chores=[PeriodicTask(questions.forget_loose, every=600)],
    commands=[
        Command("ask", "Ask a question", requests.ask),
        Command("cancel", "Stop your running request", cancel.cancel),
    ],
    callbacks=[Callback(RETRY, requests.retry)],
    listen=requests.listen,
    observe=_observe,
    status=requests.status,
)
