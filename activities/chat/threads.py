"""Which thread a message belongs to."""

from datetime import timedelta

from activities.update_context import MessageContext
from activities.workspaces.options import Switch
from infra.db import threads
from models.chat.runs import Run
from models.chat.threads import Thread
from models.rows import columns_of, now
from models.telegram.types import RepliedTo

DIGEST = Switch("digest", "Follow-ups see my recent threads")
FOLLOW_UP_WITHIN = timedelta(minutes=3)


async def thread_for(said: MessageContext) -> Thread:
    """The message's thread: the private topic's, else that of the message replied to, else a new one."""
    in_private_topic = said.address.is_private and bool(said.address.topic_id)
    joined = await (threads.latest_at(said.tx, said.actor) if in_private_topic else _answered(said))
    with_digest = not in_private_topic and said.member is not None and DIGEST.is_on(said.member)
    return joined or await said.tx.insert(Thread(**columns_of(said.actor), with_digest=with_digest))


async def run_replied_to(said: MessageContext, target: RepliedTo) -> Run | None:
    from_bot = target.author_id == said.desk.telegram.bot_id
    return await threads.run_of_message(said.tx, said.actor, target.message_id, from_bot=from_bot)


async def _answered(said: MessageContext) -> Thread | None:
    if said.message.replied_to:
        run = await run_replied_to(said, said.message.replied_to)
    elif not said.addressed:  # the classifier took it for a reply, which may have taken a while
        run = await threads.answered_since(said.tx, said.actor, now() - 2 * FOLLOW_UP_WITHIN)
    else:
        return None
    return await said.tx.get(Thread, run.thread_id) if run else None
