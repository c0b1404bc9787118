"""Serves the HTTP application and takes in Telegram's updates, for as long as a block lasts."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import uvicorn

from activities.desk import Desk
from activities.intake import webhooks
from activities.intake.routing import Router
from api.app import create_app
from api.poller import poll
from infra.background import Background
from infra.logs import log
from infra.telegram.settings import TelegramSettings
from models.failures import CallFailed, Problem, Refused


class _Server(uvicorn.Server):
    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        return contextlib.nullcontext()  # the command decides in which order things stop


@contextlib.asynccontextmanager
async def serve_api(desk: Desk, listener: socket.socket) -> AsyncIterator[str | None]:
    """Yields the bot's username, if Telegram has told it yet."""
    username = await _greet_telegram(desk)
    config = uvicorn.Config(
        create_app(desk), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=5
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener.dup()]))
    intake = Background()
    intake.spawn(desk.telegram.set_commands(desk.catalog.menu))
    try:
        await _start_intake(desk, intake)
        yield username
    finally:
        await intake.close()
        server.should_exit = True
        await serving


async def _start_intake(desk: Desk, intake: Background) -> None:
    url = desk.configured(TelegramSettings).webhook_url
    if url is None:
        intake.repeat(lambda: poll(desk), every=1)
        return
    registered = False

    async def keep_registered() -> None:
        nonlocal registered
        await (webhooks.restore if registered else webhooks.register)(desk, url)
        registered = True

    with contextlib.suppress(CallFailed):
        await keep_registered()
    intake.repeat(keep_registered, every=30)


async def _greet_telegram(desk: Desk) -> str | None:
    try:
        return (await desk.shared(Router).ready()).bot.username
    except Refused:
        raise Problem("Telegram does not accept TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.") from None
    except CallFailed as failure:
        log.warning("telegram_unreachable", cause=failure.cause)
        return None
