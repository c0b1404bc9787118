"""Loads the bot at start-up. With no settings RepoDesk starts without one; with only some, it refuses to."""

from activities.bot.tokens import follow_token, load_token
from activities.desk import Desk
from activities.feature import Feature
from infra.settings import Settings
from models.failures import Problem


async def _find_token(desk: Desk) -> str | None:
    settings = desk.settings
    if settings.telegram_bot_token:
        return None
    await load_token(desk)
    desk.background.repeat(lambda: follow_token(desk), every=0.1)
    if desk.bot.token:
        return None
    if settings.telegram_allowed_users or settings.telegram_chat_id or settings.github_repos:
        wanted = Settings.model_fields["telegram_bot_token"].description
        raise Problem(f"TELEGRAM_BOT_TOKEN is not set. It should be {wanted}.")
    return "There is no bot yet. Set one up in a browser, or set TELEGRAM_BOT_TOKEN."


FEATURE = Feature(order=-1, start=_find_token)
