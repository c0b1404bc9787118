"""/start, /help and /status are put together from what the features declare."""

from activities.feature import Command, Feature
from activities.update_context import MessageContext
from models.text.markdown import literal

_WELCOME = (
    "I answer questions about your team's repositories, with links to the code, "
    "and I act on GitHub once you approve.\n\n"
    "Just ask, for example: “Where is sign-in handled?”"
)


async def _start(said: MessageContext) -> None:
    await said.reply(f"{_WELCOME}\n\n/repos shows what I can read, and /help the rest.")


async def _help(said: MessageContext) -> None:
    commands = "\n".join(literal(f"/{name} – {summary}") for name, summary in said.desk.catalog.menu)
    await said.reply(f"{_WELCOME} In a group, mention me or reply to me.\n\n{commands}")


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
        Command("start", "What I do", _start),
        Command("help", "All commands", _help),
        Command("status", "What is running, waiting or unconfirmed", _status),
    ],
)
