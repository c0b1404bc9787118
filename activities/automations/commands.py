"""/automations lists what runs here and what blocks it. Its owner or an admin can act on each."""

from collections.abc import Sequence

from activities.automations import control, texts
from activities.automations.blockers import block_to_show
from activities.automations.skipped import RUN_MISSED
from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from infra.db import automations, deliveries
from infra.db.database import Tx
from models.access import Actor
from models.automations.tables import Automation, Block, OccurrenceState
from models.failures import Problem
from models.telegram.types import Button, Keyboard
from models.text.markdown import code, literal
from models.text.short_codes import as_code, split_word

_PAGE = 8  # fit one message, which a tap can then rewrite
_VERBS = {
    "run": (control.run, "Running it now."),
    "pause": (control.pause, "Paused."),
    "resume": (control.resume, "Resumed."),
    "delete": (control.delete, "Deleted."),
}
_NONE = (
    "No automations here. Tell me what you want, such as “every weekday at 9, recap what merged and what "
    "we decided” or “post failed checks here”."
)
_USAGE = "Use /automations, or add run, pause, resume or delete and a code from its list."
_GONE = "That automation is no longer there."


async def command(said: MessageContext) -> None:
    verb, name = split_word(said.argument)
    if verb in _VERBS:
        found = await find(said.tx, said.actor, name)
        outcome = await _act(said, verb, await said.tx.lock(Automation, found.id))
        await said.reply(f"{outcome} {literal(texts.summary(found.plan))}")
    elif verb in {"", "list"}:
        listed = await automations.visible(said.tx, said.actor)
        for start in range(0, len(listed) or 1, _PAGE):
            await said.reply(*await _page(said, listed, start))
    else:
        raise Problem(_USAGE)


async def find(tx: Tx, actor: Actor, typed: str) -> Automation:
    """Where there is only one, it needs no code."""
    listed = await automations.visible(tx, actor)
    matches = [each for each in listed if as_code(typed) in ("", each.code)]
    if len(matches) != 1:
        raise Problem("Name one of the automations here by its code. /automations lists them.")
    return matches[0]


async def _act(exchange: UpdateContext, verb: str, automation: Automation | None) -> str:
    change, outcome = _VERBS[verb]
    await change(exchange.desk, exchange.tx, exchange.actor, _permitted(exchange, automation))
    return outcome


def _permitted(exchange: UpdateContext, automation: Automation | None) -> Automation:
    actor = exchange.actor
    if automation is None or automation.workspace_id != actor.workspace_id:
        raise Problem(f"{_GONE} Or it is in another workspace of yours.")
    posts_here = automation.chat_id == actor.address.chat_id
    if automation.user_id != actor.user_id and not (exchange.by_admin and posts_here):
        raise Problem("Only its owner or an admin can do that.")
    return automation


async def _page(exchange: UpdateContext, listed: Sequence[Automation], start: int) -> tuple[str, Keyboard]:
    entries, keyboard = [], []
    for automation in listed[start : start + _PAGE]:
        block = await block_to_show(exchange.tx, automation)
        words = f"{texts.summary(automation.plan)}{_elsewhere(exchange, automation)}."
        entries.append(
            f"{code(automation.code)} {literal(words)}\n{literal(texts.status_text(automation, block))}"
        )
        keyboard.append(_buttons(automation, block, start))
    return "\n\n".join(entries) or ("No more automations." if start else _NONE), tuple(keyboard)


def _elsewhere(exchange: UpdateContext, automation: Automation) -> str:
    if automation.address == exchange.address:
        return ""
    return ", in another topic" if automation.chat_id == exchange.address.chat_id else ", in a group"


def _buttons(automation: Automation, block: Block | None, start: int) -> tuple[Button, ...]:
    stopped = automation.paused or block is Block.DESTINATION_LOST
    verbs = ["run"] * bool(automation.plan.when) + ["resume" if stopped else "pause", "delete"]
    return tuple(
        ACT.button(f"{verb.capitalize()} {automation.code}", automation.id, f"{verb}:{start}")
        for verb in verbs
    )


async def _tap(tapped: CallbackContext) -> str:
    tx = tapped.tx
    verb, _, start = tapped.argument.partition(":")[2].partition(":")
    if tapped.row_id is None or verb not in _VERBS or not start.isdecimal():
        return "This button no longer works."
    outcome = await _act(tapped, verb, await tx.lock(Automation, tapped.row_id))
    if verb != "run" and (
        shown := await deliveries.by_message(tx, tapped.address.chat_id, tapped.tap.message_id)
    ):
        text, keyboard = await _page(tapped, await automations.visible(tx, tapped.actor), int(start))
        revises = shown.revises or shown.key
        await tapped.desk.outbox.post(tx, tapped.key, tapped.actor, text, keyboard=keyboard, revises=revises)
    return outcome


async def _run_missed(tapped: CallbackContext) -> str:
    if tapped.row_id is None:
        return _GONE
    automation, missed = await automations.lock_occurrence(tapped.tx, tapped.row_id)
    automation = _permitted(tapped, automation)
    if missed is None or missed.state is not OccurrenceState.MISSED:
        return "It has been run already."
    await control.run(tapped.desk, tapped.tx, tapped.actor, automation, missed)
    return "Running it now."


ACT = Callback("automation", _tap)
CALLBACKS = [ACT, Callback(RUN_MISSED, _run_missed)]
