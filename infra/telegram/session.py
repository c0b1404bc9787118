"""Makes one Bot API call, once. A failure is `NotSent`, `Refused` or `Uncertain`, with a fixed cause."""

from typing import Any, cast

import aiohttp

from infra.bounded import read_whole
from infra.telegram.library import (
    PRODUCTION,
    AiohttpSession,
    Bot,
    TelegramAPIServer,
    TelegramMethod,
    exceptions,
)
from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.telegram.types import DOWNLOAD_LIMIT, ChatMigrated, TelegramCause

CALL_SECONDS = 20.0
CONNECT_SECONDS = 5.0
DOWNLOAD_SECONDS = 60

# Telegram tells refusals apart only by their wording. The first match wins.
REFUSALS = (
    ("message thread not found", TelegramCause.TOPIC_GONE),
    ("topic_deleted", TelegramCause.TOPIC_GONE),
    ("topic_closed", TelegramCause.TOPIC_GONE),
    ("topic_id_invalid", TelegramCause.TOPIC_GONE),
    ("message to be replied not found", TelegramCause.REPLY_GONE),
    ("message to edit not found", TelegramCause.MESSAGE_GONE),
    ("message to delete not found", TelegramCause.MESSAGE_GONE),
    ("chat not found", TelegramCause.CHAT_GONE),
    ("chat was deleted", TelegramCause.CHAT_GONE),
    ("not enough rights", TelegramCause.NO_RIGHTS),
    ("have no rights", TelegramCause.NO_RIGHTS),
    ("file is too big", TelegramCause.FILE_TOO_BIG),
    ("terminated by other getupdates", TelegramCause.OTHER_POLLER),
    ("webhook is active", TelegramCause.WEBHOOK_SET),
    ("terminated by setwebhook", TelegramCause.WEBHOOK_SET),
)


class NotModified(Refused):
    """The message or topic already is as the call would make it."""


class PlainCall(TelegramMethod[Any]):
    """A call whose parameters and result stay plain JSON.

    aiogram takes exponential time to validate nested rich text, and any message can hold some.
    """

    __returning__ = Any
    _name: str

    @property
    def __api_method__(self) -> str:  # type: ignore[override]
        return self._name


class Session:
    def __init__(self, token: str, api_root: str | None, proxy: str | None = None) -> None:
        server = TelegramAPIServer.from_base(api_root) if api_root else PRODUCTION
        self._bot = Bot(token, session=_transport(server, proxy))
        self.bot_id = self._bot.id

    async def close(self) -> None:
        await self._bot.session.close()

    async def call(self, name: str, seconds: float = CALL_SECONDS, /, **parameters: object) -> Any:
        method = PlainCall.model_validate(parameters)
        method._name = name
        # A limit of its own for connecting is what proves that a call which timed out never left.
        # aiogram hands the value to aiohttp untouched.
        timeout = aiohttp.ClientTimeout(total=seconds, connect=CONNECT_SECONDS)
        try:
            return await self._bot(method, request_timeout=cast(int, timeout))
        except (exceptions.AiogramError, UnicodeDecodeError, TypeError) as error:
            # The last two are what aiogram raises on an error page that is not Telegram's.
            raise _classify(error) from None

    async def download(self, path: str) -> bytes:
        url = self._bot.session.api.file_url(self._bot.token, path)
        chunks = self._bot.session.stream_content(url, timeout=DOWNLOAD_SECONDS)
        try:
            return await read_whole(DOWNLOAD_LIMIT, chunks, lambda: Refused(TelegramCause.FILE_TOO_BIG))
        except (aiohttp.ClientError, TimeoutError):
            raise NotSent(TelegramCause.UNREACHABLE) from None


def _transport(server: TelegramAPIServer, proxy: str | None) -> AiohttpSession:
    if proxy is None:
        return AiohttpSession(api=server)
    from infra.telegram.proxy import ProxiedSession

    return ProxiedSession(proxy, server)


def _classify(error: Exception) -> CallFailed:
    match error:
        case exceptions.TelegramRetryAfter():
            return NotSent(TelegramCause.FLOOD, retry_after=error.retry_after)
        case exceptions.TelegramMigrateToChat():
            return ChatMigrated(error.migrate_to_chat_id)
        case exceptions.TelegramEntityTooLarge():
            return Refused(TelegramCause.FILE_TOO_BIG)
        case exceptions.TelegramNetworkError():
            if isinstance(error.__cause__, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
                return NotSent(TelegramCause.UNREACHABLE)
            return Uncertain(TelegramCause.NO_REPLY)
        case exceptions.TelegramServerError():
            return Uncertain(TelegramCause.NO_REPLY)
        case exceptions.TelegramUnauthorizedError():
            return Refused(TelegramCause.BAD_TOKEN)
        case exceptions.TelegramAPIError() if error.message:
            return _refusal(error)
    return Uncertain(TelegramCause.NO_REPLY)


def _refusal(error: exceptions.TelegramAPIError) -> CallFailed:
    wording = error.message.lower()
    if "not modified" in wording or "not_modified" in wording:
        return NotModified(TelegramCause.BAD_REQUEST)
    if "too many requests" in wording:
        return NotSent(TelegramCause.FLOOD)
    for phrase, cause in REFUSALS:
        if phrase in wording:
            return Refused(cause)
    if isinstance(error, exceptions.TelegramForbiddenError):
        return Refused(TelegramCause.BLOCKED)
    return Refused(TelegramCause.BAD_REQUEST)
