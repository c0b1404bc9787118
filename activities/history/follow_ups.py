"""Decides whether the message after an answer is a follow-up to the bot. Only a clear one is answered."""

from pathlib import Path

from activities.chat.history import ending_of
from activities.chat.threads import FOLLOW_UP_WITHIN
from activities.providers.calls import ModelCall, ask_model
from activities.providers.metering import cut_after
from activities.update_context import Deferred, MessageContext
from infra.db import threads
from models.chat.runs import Round, Run
from models.effects import Succeeded
from models.providers.completions import Turn
from models.providers.tables import Purpose
from models.rows import now
from models.text.short_codes import as_code
from models.text.shorten import clip

_INSTRUCTIONS = Turn(role="system", text=Path(__file__).with_name("follow_up.md").read_text(encoding="utf-8"))
_EXCERPT = 800
_SECONDS = 60  # it holds one of the few places for updates that call outside
_OUTPUT_TOKENS = 512  # one word, after whatever a reasoning model thinks first


async def is_reply(said: MessageContext) -> bool:
    answered = await threads.answered_since(said.tx, said.actor, now() - FOLLOW_UP_WITHIN)
    if answered is None or answered.followed:
        return False
    if _could_be_reply(said) and not said.unhurried:
        raise Deferred
    run = await said.tx.lock(Run, answered.id)
    if run is None or run.followed:
        return False
    run.followed = True
    return _could_be_reply(said) and await _classify(said, await threads.round_of(said.tx, run.id))


def _could_be_reply(said: MessageContext) -> bool:
    """Whether the message might be a follow-up. This saves a model call for those that clearly are not."""
    message = said.message
    elsewhere = message.replied_to or message.forwarded or message.attachment or said.argument.startswith("@")
    return not elsewhere and any(character.isalnum() for character in said.argument)


async def _classify(said: MessageContext, last: Round) -> bool:
    writer = "the person who asked" if said.sender.id == last.run.user_id else "someone else"
    material = (
        f"Question: {clip(last.question.content, _EXCERPT)}\n\nAnswer: {clip(ending_of(last), _EXCERPT)}\n\n"
        f"Next message, from {writer}: {clip(said.argument, _EXCERPT)}"
    )
    call = ModelCall(
        key=f"{said.key}:follow-up",
        actor=said.actor,
        subject_id=last.run.id,
        purpose=Purpose.UPKEEP,
        turns=(_INSTRUCTIONS, Turn(role="user", text=material)),
        max_output_tokens=_OUTPUT_TOKENS,
        interruption=cut_after(min(_SECONDS, said.desk.settings.run_timeout_seconds)),
    )
    outcome = await ask_model(said.desk, call)
    await said.desk.ledger.forget(said.tx, last.run.id)
    return isinstance(outcome, Succeeded) and as_code(outcome.value.turn.text.strip()) == "reply"
