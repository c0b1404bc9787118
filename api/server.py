"""Serves the HTTP application and takes in Telegram's updates, for as long as a block lasts."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import uvicorn

from activities.desk import Desk
from activities.intake.routing import Router
from api.app import create_app
from api.poller import poll
from infra.background import Background
from infra.logs import log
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
    intake.repeat(lambda: poll(desk), every=1)
    try:
        yield username
    finally:
        await intake.close()
        server.should_exit = True
        await serving


async def _greet_telegram(desk: Desk) -> str | None:
    try:
        return (await desk.shared(Router).ready()).bot.username
    except Refused:
        raise Problem("Telegram does not accept TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.") from None
    except CallFailed as failure:
        log.warning("telegram_unreachable", cause=failure.cause)
        return None
