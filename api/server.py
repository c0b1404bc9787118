"""Serves the HTTP application and takes in Telegram's updates, for as long as a block lasts."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import uvicorn

from activities.bot.refusals import reporting_refused_token
from activities.desk import Desk
from activities.intake import webhooks
from activities.intake.backlog import Backlog
from activities.intake.routing import Router
from api.app import create_app
from api.poller import poll
from infra.background import Background
from infra.embedded.home import hold_bot
from infra.logs import log
from infra.telegram.settings import TelegramSettings
from models.failures import CallFailed, Problem, Refused


class _Server(uvicorn.Server):
    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        return contextlib.nullcontext()  # the command decides in which order things stop


@contextlib.asynccontextmanager
async def serve_api(desk: Desk, listener: socket.socket, *, alone: bool) -> AsyncIterator[str | None]:
    """Yields the bot's username, if Telegram has told it yet. `alone` locks other installations out."""
    username = await _greet_telegram(desk)
    config = uvicorn.Config(
        create_app(desk), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=5
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener.dup()]))
    intake, following = _Intake(desk, alone), Background()
    try:
        await intake.open()
        following.repeat(intake.follow, every=5)
        yield username
    finally:
        await following.close()
        await intake.close()
        server.should_exit = True
        await serving


class _Intake:
    """Takes in the updates of whichever bot the desk has."""

    def __init__(self, desk: Desk, alone: bool) -> None:
        self._desk = desk
        self._holds = alone and not desk.settings.telegram_bot_token  # `serve` holds the environment's
        self._running = contextlib.AsyncExitStack()

    async def open(self) -> None:
        replaced = self._desk.bot.replaced
        if self._desk.bot.token:
            await self._start(self._desk, Background())
        self._replaced = replaced

    async def _start(self, desk: Desk, work: Background) -> None:
        if self._holds:
            self._running.enter_context(hold_bot(desk.settings.telegram_api_root, str(desk.telegram.bot_id)))
        self._running.push_async_callback(work.close)
        work.spawn(desk.telegram.set_commands(desk.catalog.menu))
        await _start_intake(desk, work)

    async def follow(self) -> None:
        """Waits for a new bot token, then reopens the intake. If that fails, the next call tries again."""
        await self._replaced.wait()
        await self.close()
        await self.open()

    async def close(self) -> None:
        await self._running.aclose()


async def _start_intake(desk: Desk, intake: Background) -> None:
    url = desk.configured(TelegramSettings).webhook_url
    if url is None:
        intake.repeat(lambda: poll(desk), every=1)
        return
    intake.repeat(Backlog(desk).handle_leftovers, every=3600)
    registered = False

    async def keep_registered() -> None:
        nonlocal registered
        async with reporting_refused_token(desk):
            await (webhooks.restore if registered else webhooks.register)(desk, url)
        registered = True

    with contextlib.suppress(CallFailed):
        await keep_registered()
    intake.repeat(keep_registered, every=30)


async def _greet_telegram(desk: Desk) -> str | None:
    if not desk.bot.token:
        return None
    try:
        return (await desk.shared(Router).ready()).bot.username
    except CallFailed as failure:
        # A stored token that was revoked is replaced in the panel, so that has to start.
        if isinstance(failure, Refused) and desk.settings.telegram_bot_token:
            raise Problem(
                "Telegram does not accept TELEGRAM_BOT_TOKEN. Copy it again from @BotFather."
            ) from None
        log.warning("telegram_unreachable", cause=failure.cause)
        return None
