"""Stores the bot's token once Telegram has accepted it, and reloads it in every process."""

import contextlib

from activities.access.scopes import Caller, DeploymentScope
from activities.desk import Desk
from activities.intake.routing import Router
from infra.crypto import Vault
from infra.db import workspaces
from infra.db.database import Database
from infra.settings import Settings
from infra.telegram.client import Telegram
from models.failures import CallFailed, Conflict, Invalid, Refused
from models.telegram.bot import BOT_ROW_ID, BotEntry, BotView, StoredBot

_PLACE = "bot token"  # also the topic on which a change is announced


async def stored_token(db: Database, vault: Vault) -> str | None:
    async with db.transaction() as tx:
        stored = await tx.get(StoredBot, BOT_ROW_ID)
    return vault.open(stored.sealed_token, _PLACE) if stored else None


async def load_token(desk: Desk) -> None:
    token = await stored_token(desk.db, desk.vault)
    if token and token != desk.bot.token:
        desk.bot.adopt(token)
        desk.forget(Router)  # it knows the earlier bot's name


async def follow_token(desk: Desk) -> None:
    """Returns when the token may have changed again."""
    with desk.db.notifications.watch(_PLACE) as changed:
        await load_token(desk)
        await changed.wait()


async def show_bot(caller: Caller) -> BotView:
    if not caller.desk.settings.telegram_bot_token:
        return _view(await caller.tx.get(StoredBot, BOT_ROW_ID))
    username = None
    with contextlib.suppress(CallFailed):
        username = (await caller.desk.shared(Router).ready()).bot.username
    return BotView(version=0, has_token=True, username=username, from_settings=True)


async def enter_token(scope: DeploymentScope, entry: BotEntry) -> BotView:
    desk, tx, token = scope.desk, scope.tx, entry.token.get_secret_value()
    if desk.settings.telegram_bot_token:
        raise Conflict("TELEGRAM_BOT_TOKEN sets the bot. Change it there, then restart.")
    await tx.commit()
    username = await _verify(token, desk.settings)
    await workspaces.lock_deployment(tx)
    bot = await tx.lock(StoredBot, BOT_ROW_ID) or StoredBot(
        id=BOT_ROW_ID, version=0, sealed_token=b"", username=""
    )
    bot.advance(entry.version)
    bot.sealed_token, bot.username = desk.vault.seal(token, _PLACE), username
    tx.add(bot)
    scope.audit("bot.entered", bot, username=username)
    await tx.notify(_PLACE)
    await tx.commit()
    await load_token(desk)  # so that this operator's next request finds it
    return _view(bot)


async def _verify(token: str, settings: Settings) -> str:
    telegram = Telegram(token, settings.telegram_api_root, settings.bot_proxy)
    try:
        return (await telegram.me()).username
    except Refused:
        raise Invalid(
            "token", "Telegram does not accept this token. Copy it again from @BotFather."
        ) from None
    except CallFailed:
        raise Invalid("token", "Telegram cannot be reached. Check this machine's connection.") from None
    finally:
        await telegram.close()


def _view(stored: StoredBot | None) -> BotView:
    if stored is None:
        return BotView(version=0, has_token=False, username=None, from_settings=False)
    return BotView(version=stored.version, has_token=True, username=stored.username, from_settings=False)
