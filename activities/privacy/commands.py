"""/privacy says what is kept. Nothing is erased until the person who asked confirms it, soon after."""

from datetime import timedelta

from activities.access.audit import audit
from activities.feature import Callback
from activities.privacy.erasure import erase_person, erase_workspace
from activities.update_context import CallbackContext, Deferred, MessageContext, UpdateContext
from infra.db import erasure
from models.access import Role
from models.failures import Problem
from models.privacy import LEDGER_DAYS, Retention
from models.rows import now
from models.text.markdown import literal
from models.workspaces.tables import Member, Workspace

_CONFIRM_WITHIN = timedelta(minutes=15)
_KEPT = """**What I keep**
- For {days}: what you ask me and my answers, text read from your files, and all that I derive from them, \
such as memories, summaries and tasks. In a group that turned on capture, its other messages too.
- For {ledger} days: what each call cost, without its content.
- Until you remove them: your name, role, GitHub connection, instructions and automations.

Your requests, and the code that they need, go to this workspace's model provider. Whoever runs my server \
can read its database and backups.

`/privacy delete` erases your data."""
_FOR_OWNER = " `/privacy delete workspace` erases the whole workspace."
_FOR_STRANGER = (
    "You are not a member here. If you wrote to me, I may have your name, so that an admin can admit you. "
    "If you were a member, what you asked is kept for at most 90 days. `/privacy delete` erases both."
)
_ERASE = (
    "**Erase your data?** In every workspace, this stops your running work and deletes your conversations, "
    "memories, tasks, instructions, automations and GitHub connection. It cannot be undone. "
    "Messages stay in Telegram, what was published stays on GitHub, and OpenCode keeps its own sessions."
)
_ERASED = "Your data is erased."


async def privacy(said: MessageContext) -> None:
    match said.argument.lower().split(), said.member:
        case ["delete"], None:
            await said.reply(f"{_ERASE}\n\nTo go on, send `/privacy delete confirm`.")
        case ["delete"], Member() as member:
            await _ask(said, _ERASE, ERASE, "Erase my data", member)
        case ["delete", "confirm"], None:
            await _erase_stranger(said)
        case ["delete", "workspace"], Member() as member:
            await _ask_about_workspace(said, member)
        case _, Member() as member:
            kept = _KEPT.format(days=await period(said), ledger=LEDGER_DAYS)
            await said.reply(kept + (_FOR_OWNER if member.role is Role.OWNER else ""))
        case _:
            await said.reply(_FOR_STRANGER)


async def period(exchange: UpdateContext) -> str:
    days = Retention.of(await _workspace(exchange)).days
    return "1 day" if days == 1 else f"{days} days"


async def _workspace(exchange: UpdateContext) -> Workspace:
    return await exchange.tx.get_one(Workspace, exchange.actor.workspace_id)


async def _ask_about_workspace(said: MessageContext, member: Member) -> None:
    _check_owner(member)
    question = (
        f"**Delete the workspace {literal((await _workspace(said)).name)}?** This stops its work and deletes "
        "every member's conversations, its settings, its usage and its audit. It cannot be undone."
    )
    await _ask(said, question, DELETE_WORKSPACE, "Delete the workspace", member)


async def _ask(said: MessageContext, question: str, callback: Callback, label: str, member: Member) -> None:
    """Asks for confirmation. The button holds the membership's id, so only that member can use it."""
    clocks = f"{int(now().timestamp()):x}.{said.message.sent_at:x}"  # ours and Telegram's
    await said.reply(question, ((callback.button(label, member.id, clocks),),))


def _confirmed(tapped: CallbackContext) -> tuple[Member, int]:
    """Who confirms, and when they asked by Telegram's clock."""
    if tapped.member is None or tapped.member.id != tapped.row_id:
        raise Problem("Only the person who asked can confirm this, in the same workspace.")
    try:
        shown_at, asked_at = (int(part, 16) for part in tapped.argument.partition(":")[2].split("."))
    except ValueError:
        shown_at = asked_at = 0
    if abs(now().timestamp() - shown_at) > _CONFIRM_WITHIN.total_seconds() or not 0 <= asked_at < 2**40:
        raise Problem("That was too long ago. Send the command again.")
    return tapped.member, asked_at


def _check_owner(member: Member) -> None:
    if member.role is not Role.OWNER:
        raise Problem("Only an owner can delete the workspace.")


async def _erase(tapped: CallbackContext) -> str:
    member, asked_at = _confirmed(tapped)
    if asked_at and asked_at < member.erased_before:
        return "That was done. To erase what came since, send the command again."
    audit(tapped.tx, tapped.actor, "privacy.erased", member)
    await erase_person(tapped.desk, tapped.tx, tapped.sender.id, asked_at)
    await tapped.reply(_ERASED)
    return _ERASED


async def _erase_stranger(said: MessageContext) -> None:
    if not said.unhurried:
        raise Deferred
    if await erasure.has_tombstone(said.tx, said.sender.id):  # anyone can ask, and it reads every table
        raise Problem("Your data was erased a short while ago. You can ask again in three hours.")
    await erase_person(said.desk, said.tx, said.sender.id, said.message.sent_at)
    await said.reply(_ERASED)


async def _delete_workspace(tapped: CallbackContext) -> str:
    _check_owner(_confirmed(tapped)[0])
    await erase_workspace(tapped.desk, tapped.tx, tapped.actor, await _workspace(tapped))
    await tapped.desk.outbox.post(tapped.tx, tapped.key, tapped.address, "The workspace is deleted.")
    return "Deleted."


ERASE = Callback("erase", _erase, slow=True)
DELETE_WORKSPACE = Callback("raze", _delete_workspace, slow=True)
