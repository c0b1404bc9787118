"""The assistant's declarations. It listens last, so it gets what no other feature took."""

from activities.chat import requests
from activities.chat.endings import RETRY
from activities.chat.steps import ChatActivities
from activities.feature import Callback, Command, Feature

FEATURE = Feature(
    order=90,
    activities=[ChatActivities],
    commands=[
        Command("ask", "Ask a question", requests.ask),
        Command("cancel", "Stop your running request", requests.cancel),
    ],
    callbacks=[Callback(RETRY, requests.retry)],
    listen=requests.listen,
    status=requests.status,
)
