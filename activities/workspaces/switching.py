"""/workspace chooses where a person's private messages go. A group never hears of their other workspaces."""

from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext
from activities.workspaces.membership import choose
from infra.db import workspaces
from models.failures import Problem
from models.text.markdown import code, literal
from models.workspaces.tables import Member, Workspace

_BUTTONS = 20


async def workspace(said: MessageContext) -> None:
    current = await said.tx.get_one(Workspace, said.actor.workspace_id)
    if not said.address.is_private:
        await said.reply(f"This group works in **{literal(current.name)}**. You can switch only in private.")
        return
    theirs = await workspaces.memberships(said.tx, said.sender.id)
    if said.argument:
        member, chosen = _named(theirs, said.argument)
        choose(member)
        await said.reply(f"You are now in **{literal(chosen.name)}**.")
        return
    others = [(member, other) for member, other in theirs if other.id != current.id]
    lines = "".join(
        f"\n- {literal(other.name)} ({code(other.slug)}), as {member.role}" for member, other in others
    )
    await said.reply(
        f"You are in **{literal(current.name)}**. "
        + (f"You can switch to:\n{lines}" if others else "It is your only workspace."),
        tuple((SWITCH_TO.button(other.name, member.id),) for member, other in others[:_BUTTONS]),
    )


def _named(theirs: list[tuple[Member, Workspace]], typed: str) -> tuple[Member, Workspace]:
    wanted = " ".join(typed.strip("\"'“”` ").casefold().split())
    by_slug = [pair for pair in theirs if pair[1].slug == wanted]
    by_name = [pair for pair in theirs if " ".join(pair[1].name.casefold().split()) == wanted]
    matches = by_name if len(by_name) == 1 else by_slug
    if not matches:
        raise Problem("That does not name one of your workspaces. /workspace lists them.")
    return matches[0]


async def _switch_to(tapped: CallbackContext) -> str:
    member = await tapped.tx.lock(Member, tapped.row_id) if tapped.row_id else None
    if member is None or member.user_id != tapped.sender.id:
        return "You are no longer in that workspace."
    choose(member)
    return f"You are now in {(await tapped.tx.get_one(Workspace, member.workspace_id)).name}."


SWITCH_TO = Callback("workspace", _switch_to)
