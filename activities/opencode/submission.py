"""Decides how a turn goes to OpenCode: as a prompt, as one of its commands, or as a compaction."""

from collections.abc import Awaitable, Callable
from functools import partial

from activities.desk import Desk
from activities.opencode.host import SessionConnection
from activities.opencode.uploads import compose_prompt
from models.failures import Problem
from models.opencode.permissions import PLAN
from models.opencode.slash import COMPACT, arguments_of, find_command
from models.opencode.tables import Binding, Turn, TurnInput
from models.opencode.types import Session, Upload

Submit = Callable[[], Awaitable[None]]

_READ_ONLY_AGENTS = (None, PLAN, "explore")
_PLAN_WOULD_EDIT = (
    "This was not sent: OpenCode's configuration lets the plan agent edit files without asking. "
    'Add "agent": {"plan": {"permission": {"edit": "deny"}}} to it and restart OpenCode, or use /agent build.'
)


async def prepare(
    desk: Desk,
    link: SessionConnection,
    session: Session,
    binding: Binding,
    turn: Turn,
    inputs: list[TurnInput],
) -> Submit:
    """Raises `Problem` for a turn that must not be sent."""
    client = link.client
    if turn.command == COMPACT:
        if not (exchange := await client.last_exchange(session)):
            raise Problem("This session has nothing to compact yet.")
        return partial(client.compact, session.id, binding.model or exchange.prompt.model or "")
    if turn.agent == PLAN and any(
        agent.name == PLAN and agent.edits_without_asking for agent in await client.agent_details()
    ):
        raise Problem(_PLAN_WOULD_EDIT)
    command = find_command(turn.command, await client.commands()) if turn.command else None
    if command and turn.agent == PLAN and command.agent not in _READ_ONLY_AGENTS:
        raise Problem(
            f"/{command.name} runs as {command.agent}, and this topic is in Plan. Use /agent first."
        )
    prompt = await compose_prompt(desk, binding, turn, inputs, with_quotes=command is None)
    prompt = prompt.model_copy(update={"variant": session.variant if session.model == prompt.model else None})
    if command is None:
        return partial(client.send_prompt, session.id, prompt)
    # A command's template can run its arguments in a shell, so other people's words go as a file.
    quotes = [
        Upload(name="quoted.txt", media_type="text/plain", content=each.quoted.encode())
        for each in inputs
        if each.quoted
    ]
    prompt = prompt.model_copy(
        update={"text": arguments_of(prompt.text), "uploads": (*prompt.uploads, *quotes)}
    )
    return partial(client.send_command, session.id, command.name, prompt)
