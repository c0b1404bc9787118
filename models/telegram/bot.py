"""The bot that an operator entered. Its token can be written and never read."""

import re
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, SecretStr

from models.resources import Input, Version, Versioned, View
from models.rows import Row

BOT_ROW_ID = UUID(int=1)


class BotCause(StrEnum):
    NO_TOKEN = "bot_no_token"


class StoredBot(Row, Versioned, table=True):
    """The bot that an operator entered, in a table with at most one row."""

    __tablename__ = "bot"

    sealed_token: bytes
    username: str


def _token(typed: SecretStr) -> SecretStr:
    """People paste it with quotes, or inside @BotFather's whole message."""
    if found := re.search(r"(?<!\d)\d{1,18}:[\w-]{8,}", typed.get_secret_value(), re.ASCII):
        return SecretStr(found[0])
    raise ValueError("A token looks like 123456:ABC-DEF1234. Copy it again from @BotFather")


class BotEntry(Input):
    version: Version = Field(description="The version that you read, or 0 if there is no bot yet.")
    token: Annotated[SecretStr, Field(max_length=2_000), AfterValidator(_token)] = Field(
        description="RepoDesk checks it with Telegram, and stores it encrypted."
    )


class BotView(View):
    version: int
    has_token: bool
    username: str | None = Field(description="Null until Telegram has told it.")
    from_settings: bool = Field(description="Set by TELEGRAM_BOT_TOKEN, and so locked here.")
