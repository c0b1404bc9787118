"""Registers and deletes Telegram's webhook. One that RepoDesk did not register is never deleted."""

import asyncio
import hmac
from urllib.parse import urlsplit

from activities.desk import Desk
from infra.logs import log
from infra.telegram.settings import TelegramSettings
from models.failures import CallFailed, Problem, Refused
from models.telegram.inbox import OwnWebhook
from models.telegram.types import TelegramCause

_ADVICE_SECONDS = 3


def webhook_secret(desk: Desk) -> str:
    """The secret of the Telegram webhook, derived from the bot's token so that every process agrees.

    Whoever has the token could set a webhook of their own anyway.
    """
    return hmac.new(desk.bot.token.encode(), b"repodesk webhook", "sha256").hexdigest()


async def register(desk: Desk, url: str) -> None:
    """Raises `CallFailed` if trying again may help."""
    async with desk.db.transaction() as tx:
        await tx.insert_new(OwnWebhook(url=url))
    try:
        await desk.telegram.set_webhook(url, webhook_secret(desk))
    except Refused as refusal:
        if refusal.cause != TelegramCause.BAD_REQUEST:
            raise
        raise Problem(
            "Telegram refuses PUBLIC_URL as a webhook. It should be a public HTTPS address on port 443, "
            "80, 88 or 8443. To keep the address and poll instead, set TELEGRAM_TRANSPORT=polling."
        ) from None


async def restore(desk: Desk, url: str) -> None:
    """Registers it again if it is gone, as when a poller outlived the switch to a webhook."""
    webhook = await desk.telegram.webhook()
    if not webhook.url:
        await register(desk, url)
    elif webhook.url != url:
        log.error("telegram_webhook_foreign", host=urlsplit(webhook.url).hostname)
    elif webhook.last_error and webhook.pending:
        log.warning("telegram_webhook_failing", pending=webhook.pending)


async def withdraw(desk: Desk) -> None:
    """Deletes RepoDesk's own webhook so that polling works. Pending updates go to the next poll."""
    url = (await desk.telegram.webhook()).url
    if url and await _is_own(desk, url):
        await desk.telegram.delete_webhook()


async def advice(desk: Desk) -> str | None:
    try:
        url = (await asyncio.wait_for(desk.telegram.webhook(), _ADVICE_SECONDS)).url
    except (CallFailed, TimeoutError):
        return None
    wanted = desk.configured(TelegramSettings).webhook_url
    if not url or url == wanted or await _is_own(desk, url):
        return None
    host = urlsplit(url).hostname  # its path is often a secret
    if wanted:
        return f"This bot had a webhook at {host}. RepoDesk's own, under PUBLIC_URL, takes its place."
    return (
        f"Another service has a webhook for this bot, at {host}, so RepoDesk gets no messages. "
        "Remove that webhook, or give RepoDesk a bot of its own."
    )


async def _is_own(desk: Desk, url: str) -> bool:
    async with desk.db.transaction() as tx:
        return await tx.get(OwnWebhook, url) is not None
