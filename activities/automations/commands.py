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
from models.telegram.types import Keyboard
from models.text.markdown import code, literal
from models.text.short_codes import as_code, split_word

_PAGE = 8  # fit one message, which a tap can then rewrite
_ASK, _CONFIRM, _KEEP = "delete", "confirm", "keep"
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
    """The automation with the typed code. The code is optional if there is only one automation."""
    listed = await automations.visible(tx, actor)
    matches = [each for each in listed if as_code(typed) in ("", each.code)]
    if len(matches) != 1:
        raise Problem("Name one of the automations here by its code. /automations lists them.")
    return matches[0]


async def _act(context: UpdateContext, verb: str, automation: Automation | None) -> str:
    change, outcome = _VERBS[verb]
    await change(context.desk, context.tx, context.actor, _permitted(context, automation))
    return outcome


def _permitted(context: UpdateContext, automation: Automation | None) -> Automation:
    actor = context.actor
    if automation is None or automation.workspace_id != actor.workspace_id:
        raise Problem(f"{_GONE} Or it is in another workspace of yours.")
    posts_here = automation.chat_id == actor.address.chat_id
    if automation.user_id != actor.user_id and not (context.by_admin and posts_here):
        raise Problem("Only its owner or an admin can do that.")
    return automation


async def _page(
    context: UpdateContext,
    listed: Sequence[Automation],
    start: int,
    tapped: Automation | None = None,
    verb: str = "",
) -> tuple[str, Keyboard]:
    """The text and buttons of one page of /automations.

    A deleted automation keeps its row, so that no other's button moves under a second tap.
    """
    entries, keyboard = [], []
    for automation in listed[start : start + _PAGE]:
        if automation is tapped and verb == _CONFIRM:
            status, buttons = "Deleted.", {_KEEP: f"Deleted {automation.code}"}
        elif automation is tapped and verb == _ASK:
            status = "Delete it for good?"
            # "Keep it" comes last, where Delete was.
            buttons = {_CONFIRM: f"Yes, delete {automation.code}", _KEEP: "Keep it"}
        else:
            block = await block_to_show(context.tx, automation)
            status, buttons = texts.status_text(automation, block), _buttons(automation, block)
        words = f"{texts.summary(automation.plan)}{_elsewhere(context, automation)}."
        entries.append(f"{code(automation.code)} {literal(words)}\n{literal(status)}")
        keyboard.append(
            tuple(ACT.button(label, automation.id, f"{action}:{start}") for action, label in buttons.items())
        )
    return "\n\n".join(entries) or ("No more automations." if start else _NONE), tuple(keyboard)


def _elsewhere(context: UpdateContext, automation: Automation) -> str:
    if automation.address == context.address:
        return ""
    return ", in another topic" if automation.chat_id == context.address.chat_id else ", in a group"


def _buttons(automation: Automation, block: Block | None) -> dict[str, str]:
    stopped = automation.paused or block is Block.DESTINATION_LOST
    verbs = ["run"] * bool(automation.plan.when) + ["resume" if stopped else "pause", _ASK]
    return {verb: f"{verb.capitalize()} {automation.code}" for verb in verbs}


async def _tap(tapped: CallbackContext) -> str:
    tx = tapped.tx
    verb, _, start = tapped.argument.partition(":")[2].partition(":")
    if tapped.row_id is None or verb not in (*_VERBS, _CONFIRM, _KEEP) or not start.isdecimal():
        return "This button no longer works."
    automation = _permitted(tapped, await tx.lock(Automation, tapped.row_id))
    listed = await automations.visible(tx, tapped.actor)
    if verb == _ASK:
        outcome = f"Delete {automation.code} for good? Tap Yes to confirm."
    elif verb == _KEEP:
        outcome = "Kept."
    else:
        outcome = await _act(tapped, "delete" if verb == _CONFIRM else verb, automation)
    if verb != "run" and (
        shown := await deliveries.by_message(tx, tapped.address.chat_id, tapped.tap.message_id)
    ):
        text, keyboard = await _page(
            tapped, listed, _start_of(listed, automation, int(start)), automation, verb
        )
        revises = shown.revises or shown.key
        await tapped.desk.outbox.post(tx, tapped.key, tapped.actor, text, keyboard=keyboard, revises=revises)
    return outcome


def _start_of(listed: Sequence[Automation], automation: Automation, start: int) -> int:
    """The index at which the page starts.

    The page keeps showing the tapped automation, even if deletions on other pages have shifted it.
    """
    position = next((index for index, each in enumerate(listed) if each is automation), start)
    return start if start <= position < start + _PAGE else position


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
