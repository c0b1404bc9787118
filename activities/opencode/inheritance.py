"""Keeps a topic's agent and model in step with its session, which a terminal can change too."""

from activities.opencode.host import Host, SessionConnection
from infra.db import opencode
from infra.db.database import Tx
from models.opencode.permissions import PLAN
from models.opencode.tables import Binding
from models.opencode.types import Message, Session


async def adopt(tx: Tx, binding: Binding, prompt: Message) -> None:
    """Takes the agent and model of a prompt that was typed in a terminal since they were last chosen."""
    is_newer = binding.chosen_at is not None and prompt.created_at > binding.chosen_at
    if (binding.agent is None or is_newer) and not await opencode.was_sent_from_telegram(tx, prompt.id):
        binding.agent, binding.chosen_at = prompt.agent, prompt.created_at
        binding.model = prompt.model if is_newer else binding.model or prompt.model


async def catch_up(host: Host, binding: Binding, link: SessionConnection) -> Session:
    """Adopts a terminal's prompt that the watcher missed.

    Nobody in the topic has been told of that prompt, so it cannot take the topic out of Plan.
    """
    session = await link.client.session(link.session_id)
    is_in_step = session.agent is not None and (session.agent, session.model) == (
        binding.agent,
        binding.model,
    )
    if not is_in_step and (exchange := await link.client.last_exchange(session)):
        async with host.desk.db.transaction() as tx:
            current = await tx.lock(Binding, binding.id)
            if current and current.session_id == session.id:
                if current.agent != PLAN:
                    await adopt(tx, current, exchange.prompt)
                binding.agent, binding.model = current.agent, current.model
    return session
