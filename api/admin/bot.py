"""The deployment's Telegram bot."""

from fastapi import APIRouter

from activities.bot import tokens
from api.dependencies import InDeployment, SignedIn
from models.telegram.bot import BotEntry, BotView

router = APIRouter(prefix="/bot", tags=["bot"])


@router.get("")
async def show_bot(caller: SignedIn) -> BotView:
    return await tokens.show_bot(caller)


@router.put("", tags=["calls outside"])
async def enter_bot_token(scope: InDeployment, entry: BotEntry) -> BotView:
    """It applies at once, in every process."""
    return await tokens.enter_token(scope, entry)
