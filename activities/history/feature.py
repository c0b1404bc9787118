"""History's declarations. It listens after the assistant, so it gets only what was not addressed to it."""

from activities.chat.requests import ask
from activities.feature import Command, Feature
from activities.history import capture
from activities.history.follow_ups import is_reply
from activities.history.search import query_chat_history
from activities.update_context import MessageContext


async def _overhear(said: MessageContext) -> bool:
    await (ask(said) if await is_reply(said) else capture.keep_if_wanted(said))
    return True


FEATURE = Feature(
    order=95,
    commands=[Command("capture", "Whether I keep this group's other messages", capture.command)],
    listen=_overhear,
    tools=[query_chat_history],
)
