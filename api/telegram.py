"""Telegram's webhook. It answers 200 only once the update is committed, so Telegram repeats any other."""

import hmac
import json

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from activities.intake.inbox import receive
from activities.intake.webhooks import webhook_secret
from api.dependencies import CurrentDesk
from infra.db.database import is_outage
from infra.telegram.settings import WEBHOOK_PATH, TelegramSettings
from models.failures import CallFailed
from models.telegram.types import RawUpdate

router = APIRouter()


class _Envelope(BaseModel):
    update_id: int = Field(ge=0, lt=2**63, strict=True)


@router.post(WEBHOOK_PATH, include_in_schema=False)
async def take_update(desk: CurrentDesk, request: Request) -> Response:
    if desk.configured(TelegramSettings).webhook_url is None:
        raise HTTPException(404, "This bot polls Telegram, so its webhook is off.")
    if not desk.bot.token:
        raise HTTPException(404, "There is no bot yet.")
    given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    if not hmac.compare_digest(given.encode(), webhook_secret(desk).encode()):
        raise HTTPException(401, "The secret token is missing or wrong.")
    update = await _read(request)
    try:
        await receive(desk, update)
    except Exception as error:
        if not (isinstance(error, CallFailed) or is_outage(error)):
            raise
        raise HTTPException(503, "The update is not stored yet. Send it again.") from None
    return Response()


async def _read(request: Request) -> RawUpdate:
    try:
        text = (await request.body()).decode()
        return RawUpdate(id=_Envelope.model_validate(json.loads(text)).update_id, body=text)
    except (ValueError, RecursionError):
        raise HTTPException(400, "The body should be a JSON object with an update_id.") from None
