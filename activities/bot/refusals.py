"""Tells the operator while Telegram refuses the bot's token."""

import contextlib
from collections.abc import AsyncIterator

from activities.conditions.reports import clear, may_be_open, report
from activities.desk import Desk
from models.conditions import ConditionKind
from models.failures import Refused
from models.telegram.types import TelegramCause


@contextlib.asynccontextmanager
async def reporting_refused_token(desk: Desk) -> AsyncIterator[None]:
    """Reports a condition if Telegram refuses the token inside the block, and clears it on success."""
    try:
        yield
    except Refused as refusal:
        if refusal.cause == TelegramCause.BAD_TOKEN:
            async with desk.db.transaction() as tx:
                await report(desk, tx, ConditionKind.BOT_TOKEN)
        raise
    if may_be_open(desk, ConditionKind.BOT_TOKEN):
        async with desk.db.transaction() as tx:
            await clear(tx, ConditionKind.BOT_TOKEN)
