"""Someone without access gets one fixed line, which holds nothing of any workspace."""

from activities.exchange import Exchange
from infra.db import workspaces


async def turn_away(exchange: Exchange) -> None:
    address = exchange.address
    if address.is_private or await workspaces.group(exchange.tx, address.chat_id):
        await exchange.reply(
            "You do not have access to this bot. To be admitted, ask whoever runs it to add your user id "
            f"`{exchange.sender.id}` to `TELEGRAM_ALLOWED_USERS`."
        )
    else:
        await exchange.reply(
            f"This group is not linked to this bot. Whoever runs it can set `TELEGRAM_CHAT_ID` to "
            f"`{address.chat_id}`, and admit your user id `{exchange.sender.id}` in `TELEGRAM_ALLOWED_USERS`."
        )
