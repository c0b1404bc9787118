"""Frees an instance that waits for a tap in a topic that was deleted. Telegram does not announce that."""

from activities.desk import Desk
from activities.opencode import cards
from infra.db import opencode
from models.opencode.tables import Binding
from models.telegram.types import Address
from models.text.markdown import literal


async def release_if_deleted(desk: Desk, binding: Binding) -> bool:
    """Disconnects the topic, which makes the step that follows its turn abort that turn."""
    if not await desk.telegram.topic_is_deleted(binding.address):
        return False
    async with desk.db.transaction() as tx:
        if current := await tx.lock(Binding, binding.id):
            for turn in await opencode.open_turns(tx, current.id):
                await tx.notify(turn.id)
            await cards.unbind(desk, tx, current)
            text = (
                f"The topic {literal(current.name)} was deleted while OpenCode waited for an answer there, "
                "so I disconnected it. /sessions has its session."
            )
            in_general = current.actor.model_copy(update={"address": Address(chat_id=current.chat_id)})
            await desk.outbox.post(tx, f"opencode:{current.id}:deleted", in_general, text, silent=True)
    return True


async def release_deleted_topics(desk: Desk, host: str) -> bool:
    """Whether any was released."""
    async with desk.db.transaction() as tx:
        waiting = await opencode.bindings_with_open_cards(tx, host)
    return any([await release_if_deleted(desk, binding) for binding in waiting])
