"""Checks the bot: its token, its webhook, and what it can see and do in each group."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from urllib.parse import urlsplit

from cli.doctor.findings import Finding, failed, ok, warning
from cli.doctor.installation import Installation
from cli.doctor.machine import uses_opencode
from infra.telegram.client import Telegram
from infra.telegram.inspection import BotGroupStatus, bot_status_in
from infra.telegram.session import Session
from infra.telegram.settings import TelegramSettings
from models.failures import CallFailed, Refused
from models.telegram.inbox import ChatMove, OwnWebhook
from models.telegram.types import Webhook
from models.workspaces.tables import Group

_SEE_ALL = (
    "Make the bot an admin there. Or turn it off with @BotFather's /setprivacy, "
    "then remove the bot from the group and add it again."
)
_NETWORK_FIX = "Check the connection and TELEGRAM_API_ROOT. If Telegram is blocked here, set TELEGRAM_PROXY."
_PROXY_FIX = "Check the proxy's address and password, in TELEGRAM_PROXY or HTTPS_PROXY."


async def bot(patient: Installation) -> AsyncIterator[Finding]:
    settings = patient.settings
    if (token := await patient.bot_token()) is None:
        if patient.hides_secrets:
            yield patient.unchecked("bot", "A stored token")
        else:
            fix = f"Set TELEGRAM_BOT_TOKEN, or open {settings.base_url}/admin."
            yield failed("bot", "There is no token.", fix)
        return
    async with contextlib.AsyncExitStack() as stack:
        telegram, session = (
            Telegram(token, settings.telegram_api_root, settings.bot_proxy),
            Session(token, settings.telegram_api_root, settings.bot_proxy),
        )
        stack.push_async_callback(telegram.close)
        stack.push_async_callback(session.close)
        try:
            me = await telegram.me()
            yield ok("bot", f"Telegram knows it as @{me.username}.")
            yield await _webhook(patient, await telegram.webhook())
            for chat_id in await _groups(patient):
                for finding in await _group(patient, session, chat_id, me.reads_all_messages):
                    yield finding
        except Refused:
            yield failed("bot", "Telegram does not accept the token.", "Copy it again from @BotFather.")
        except CallFailed:
            yield failed(
                "bot", "Telegram does not answer.", _PROXY_FIX if settings.bot_proxy else _NETWORK_FIX
            )


async def _webhook(patient: Installation, webhook: Webhook) -> Finding:
    wanted = TelegramSettings.load().webhook_url
    own = {wanted, *(row.url for row in await patient.rows(OwnWebhook))}
    if webhook.url and webhook.url not in own:
        if patient.is_unread:
            return patient.unchecked("webhook", "Whose it is")
        detail = f"Another service gets this bot's messages, at {urlsplit(webhook.url).hostname}."
        return failed("webhook", detail, "Remove that webhook, or give RepoDesk a bot of its own.")
    if wanted is None:
        return ok("webhook", "None is needed, since RepoDesk polls.")
    if webhook.url != wanted:
        return warning("webhook", "It is not registered yet.", "Start `repodesk serve` or `repodesk api`.")
    if webhook.last_error and webhook.pending:
        detail = f"Telegram cannot deliver to it. Updates waiting: {webhook.pending}."
        return failed("webhook", detail, "Check that PUBLIC_URL's proxy and certificate lead to RepoDesk.")
    return ok("webhook", "It is RepoDesk's own.")


async def _groups(patient: Installation) -> list[int]:
    moved = {move.old_id: move.new_id for move in await patient.rows(ChatMove)}
    named = [patient.settings.telegram_chat_id, *(group.chat_id for group in await patient.rows(Group))]
    return list(dict.fromkeys(moved.get(chat_id, chat_id) for chat_id in named if chat_id))


async def _group(patient: Installation, session: Session, chat_id: int, reads_all: bool) -> list[Finding]:
    with contextlib.suppress(Refused):
        if (standing := await bot_status_in(session, chat_id)).is_present:
            is_for_opencode = chat_id == patient.settings.telegram_chat_id and await uses_opencode(patient)
            return list(_judge(f"group {chat_id}", standing, reads_all, bool(is_for_opencode)))
    return [
        failed("group rights", f"The bot is not in group {chat_id}.", "Add it there, or unlink the group.")
    ]


def _judge(group: str, standing: BotGroupStatus, reads_all: bool, needs_topics: bool) -> Iterator[Finding]:
    if reads_all or standing.is_admin:
        yield ok("privacy mode", f"The bot sees every message in {group}.")
    else:
        yield failed("privacy mode", f"Privacy mode hides messages, even mentions, in {group}.", _SEE_ALL)
    if standing.can_write:
        yield ok("group rights", f"The bot can write in {group}.")
    else:
        yield failed("group rights", f"The bot may not write in {group}.", "Let it send messages there.")
    if needs_topics and not standing.is_forum:
        yield failed(
            "topics", f"OpenCode needs topics, and {group} has none.", "Turn on Topics in the group."
        )
    elif needs_topics and not standing.can_manage_topics:
        fix = "Make it an admin there, with “Manage topics”."
        yield failed("topics", f"The bot cannot create topics in {group}.", fix)
    else:
        yield ok("topics", f"They are {'on' if standing.is_forum else 'off, and not needed,'} in {group}.")
