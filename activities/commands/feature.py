"""/start, /help and /status."""

from activities.commands.help import show_help
from activities.commands.start import EXAMPLE, welcome
from activities.feature import Command, Feature
from activities.update_context import MessageContext


async def _status(said: MessageContext) -> None:
    lines = [
        line
        for feature in said.desk.catalog.features
        if feature.status
        for line in await feature.status(said)
    ]
    await said.reply("\n".join(f"- {line}" for line in lines) or "Nothing is running or waiting.")


FEATURE = Feature(
    order=10,
    commands=[
        Command("start", "What I do", welcome),
        Command("help", "All commands", show_help),
        Command("status", "What is running, waiting or unconfirmed", _status),
    ],
    callbacks=[EXAMPLE],
)
