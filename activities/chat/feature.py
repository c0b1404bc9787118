"""The assistant's declarations. It listens last, so it gets what no other feature took."""

from activities.chat import questions, requests, stopping
from activities.chat.endings import RETRY
from activities.chat.steps import ChatActivities
from activities.exchange import Observed
from activities.feature import Callback, Chore, Command, Feature
from models.telegram import Edited, Stop


async def _observe(observed: Observed) -> None:
    match observed.event:
        case Stop() as stop:
            await stopping.stop_draft(observed.desk, observed.tx, stop)
        case Edited(message=message):
            await questions.apply_edit(observed.desk, observed.tx, message)


FEATURE = Feature(
    order=90,
    activities=[ChatActivities],
    chores=[Chore(questions.forget_loose, every=600)],
    commands=[
        Command("ask", "Ask a question", requests.ask),
        Command("cancel", "Stop your running request", stopping.cancel),
    ],
    callbacks=[Callback(RETRY, requests.retry)],
    listen=requests.listen,
    observe=_observe,
    status=requests.status,
)
