"""How the bot gets its updates, how fast it speaks, and in which form."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from infra.environment import AnyCase, FromEnvironment, Url
from models.telegram.parts import RichMode

WEBHOOK_PATH = "/webhooks/telegram"


class Transport(StrEnum):
    POLLING = "polling"
    WEBHOOK = "webhook"


def _clamped(least: int, most: int) -> AfterValidator:
    return AfterValidator(lambda value: min(max(value, least), most))


class TelegramSettings(FromEnvironment):
    telegram_transport: AnyCase[Transport] | None = Field(
        None, description="polling or webhook; unset means webhook when PUBLIC_URL is set"
    )
    telegram_rich_messages: AnyCase[RichMode] = Field(RichMode.AUTO, description="auto, on or off")
    telegram_send_interval_ms: Annotated[int, _clamped(10, 1000)] = Field(
        40, description="the milliseconds between any two messages, from 10 to 1000"
    )
    telegram_chat_interval_ms: int = Field(
        1000, ge=0, le=60_000, description="the milliseconds between messages to one chat, from 0 to 60000"
    )
    telegram_group_messages_per_minute: int = Field(
        20, ge=0, le=600, description="a whole number up to 600, or 0 for no limit"
    )
    stream_update_interval_ms: Annotated[int, _clamped(500, 5000)] = Field(
        1000, description="the milliseconds between updates of one draft, from 500 to 5000"
    )
    public_url: Url | None = Field(None, description="the HTTPS address that a proxy gives RepoDesk")

    @property
    def webhook_url(self) -> str | None:
        """None when the bot polls."""
        if self.public_url is None or self.telegram_transport is Transport.POLLING:
            return None
        return self.public_url + WEBHOOK_PATH

    @model_validator(mode="after")
    def _check_webhook(self) -> Self:
        if self.telegram_transport is Transport.WEBHOOK and self.public_url is None:
            raise ValueError("PUBLIC_URL is not set. It should be the HTTPS address for Telegram's webhook.")
        return self
