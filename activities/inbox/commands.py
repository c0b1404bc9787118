"""/inbox, its settings, and the same list as a model tool."""

from activities.access.check import check_access
from activities.automations.timezones import zone_for
from activities.feature import Command
from activities.inbox import reading, texts
from activities.repositories.access import list_repositories
from activities.tools.tool import ToolUse, tool
from activities.update_context import MessageContext
from infra.db import github_accounts, inboxes
from models.access import Denied
from models.failures import Problem
from models.frozen import Frozen
from models.github.inbox import InboxSettings, parse_login, parse_quiet_hours
from models.rows import now
from models.telegram.types import Address
from models.text.markdown import code, literal
from models.text.short_codes import split_word

_USAGE = """\
- /inbox lists what waits for you
- `/inbox me LOGIN` says who you are on GitHub
- `/inbox notices on` tells you in private when something new waits; `off` stops that
- `/inbox quiet 22-8` holds notices back during those hours; `off` never does"""


class NoArguments(Frozen):
    pass


@tool
async def read_inbox(use: ToolUse, wanted: NoArguments) -> str:
    """Lists what waits for the person: reviews, their pull requests, assigned issues, cards and tasks."""
    return texts.for_model(await reading.read_inbox(use.desk, use.run.actor))


async def _inbox(said: MessageContext) -> None:
    word, rest = split_word(said.argument)
    handle = {"": _list, "me": _state_login, "login": _state_login, "notices": _notices, "quiet": _quiet}.get(
        word
    )
    await (handle(said, rest) if handle else said.reply(_USAGE))


async def _list(said: MessageContext, _: str) -> None:
    try:
        await check_access(said.tx, said.actor)
    except Denied:
        raise Problem("This workspace is paused. Ask again once it is resumed.") from None
    inbox = await reading.read_inbox(said.desk, said.actor)
    whose = f" ({code(inbox.login)})" if inbox.login else ""
    is_whole = inbox.login and not inbox.gaps
    nothing = f"Nothing waits for you{whose}." if is_whole else f"I found nothing that waits for you{whose}."
    heading = f"**Waiting for you**{whose}, oldest first" if inbox.items else nothing
    await said.reply(*texts.message(heading, inbox.items, inbox.gaps if inbox.login else [texts.NO_LOGIN]))


async def _state_login(said: MessageContext, text: str) -> None:
    if identity := await github_accounts.identity_of(said.tx, said.sender.id):
        raise Problem(f"You are connected as {identity.login}, and your inbox is that account's.")
    if (login := parse_login(text)) is None:
        raise Problem("Give your GitHub login, as in /inbox me octocat.")
    (await inboxes.lock_settings(said.tx, said.actor)).login = login
    await said.reply(f"/inbox now lists what waits for {code(login)}. That only filters, and grants nothing.")


async def _notices(said: MessageContext, text: str) -> None:
    if (word := split_word(text)[0]) not in ("on", "off"):
        raise Problem("Send /inbox notices on, or off.")
    if word == "on" and not said.address.is_private:
        raise Problem("Send me that in a private chat, which is where notices go.")
    if word == "on" and await inboxes.login_of(said.tx, said.actor) is None:
        raise Problem(texts.NO_LOGIN)
    settings = await inboxes.lock_settings(said.tx, said.actor)
    if word == "off":
        settings.notices_since, settings.due_at, settings.told = None, None, ()
        await said.reply("Notices are off.")
    else:
        settings.notices_since, settings.due_at = settings.notices_since or now(), now()
        settings.changed_at = now()
        settings.changed_ids = [repository.id for repository in await list_repositories(said.tx, said.actor)]
        await said.reply(f"Notices are on. {await _quiet_hours(said, settings)}")


async def _quiet(said: MessageContext, text: str) -> None:
    hours = (0, 0) if split_word(text)[0] in ("off", "none") else parse_quiet_hours(text)
    if hours is None:
        raise Problem("Give whole hours, as in /inbox quiet 22-8, or off.")
    settings = await inboxes.lock_settings(said.tx, said.actor)
    settings.quiet_from, settings.quiet_until = hours
    settings.due_at = settings.due_at and now()  # a notice may be held by the former hours
    await said.reply(await _quiet_hours(said, settings))


async def _quiet_hours(said: MessageContext, settings: InboxSettings) -> str:
    if settings.quiet_from == settings.quiet_until:
        return "You have no quiet hours."
    zone = await zone_for(said.tx, said.actor.model_copy(update={"address": Address(chat_id=said.sender.id)}))
    hours = f"{settings.quiet_from:02}:00 to {settings.quiet_until:02}:00"
    return f"Quiet hours are {hours}, {literal(zone) if zone else 'UTC until you set your /timezone'}."


INBOX = Command("inbox", "What waits for you: reviews, pull requests, issues", _inbox, slow=True)
