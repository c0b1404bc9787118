"""What `serve`, `api`, `worker` and `migrate` do. Whatever can be wrong is checked before the slow parts."""

import asyncio
import contextlib
import gc
import importlib
import os
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING

from cli.storage import Servers, borrow_database, external_servers, start_servers
from cli.terminal import run, say
from infra.embedded.home import hold_bot, hold_home
from infra.logs import configure_logs
from infra.settings import Settings, StorageSettings
from models.failures import Problem

if TYPE_CHECKING:
    from cli.service import Service

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # at the default of 700, a single request has several


def serve() -> None:
    settings = Settings.load()
    configure_logs()
    with hold_home(settings.repodesk_home), contextlib.ExitStack() as held:
        if token := settings.telegram_bot_token:  # a stored one is held once the database has told it
            held.enter_context(
                hold_bot(settings.telegram_api_root, token.get_secret_value().partition(":")[0])
            )
        run(_announce_and_wait(whole_stack(settings)), until_stopped=True)


def api() -> None:
    settings = Settings.load()
    configure_logs()
    servers = external_servers(settings)
    with _listen(settings) as listener:
        run(_announce_and_wait(_part(settings, servers, listener, None)), until_stopped=True)


def worker(queues: Sequence[str]) -> None:
    settings = Settings.load()
    configure_logs()
    run(_announce_and_wait(_part(settings, external_servers(settings), None, queues)), until_stopped=True)


def migrate() -> None:
    configure_logs(quiet=True)
    run(_migrate(StorageSettings.load()))
    say("The database is ready for this release.")


@contextlib.asynccontextmanager
async def whole_stack(
    settings: Settings, when_imported: Callable[[], None] = lambda: None
) -> AsyncIterator["Service"]:
    """Everything in this process, and the servers as its children. The caller holds the home."""
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        # Importing takes seconds, which the servers use to start.
        importing = asyncio.create_task(asyncio.to_thread(_import_product))
        servers = await stack.enter_async_context(start_servers(settings))
        await importing
        when_imported()
        from cli.service import run_service

        yield await stack.enter_async_context(run_service(settings, servers, listener, (), prepare=True))


@contextlib.asynccontextmanager
async def _part(
    settings: Settings, servers: Servers, listener: socket.socket | None, queues: Sequence[str] | None
) -> AsyncIterator["Service"]:
    _import_product()
    from cli.service import run_service

    async with run_service(settings, servers, listener, queues, prepare=False) as service:
        yield service


async def _announce_and_wait(starting: contextlib.AbstractAsyncContextManager["Service"]) -> None:
    async with starting as service:
        bot = [f"Bot:          https://t.me/{service.bot_username}"] if service.bot_username else []
        with contextlib.suppress(OSError):  # the log's disk may be full
            say("\n".join([*service.advice, *bot, *service.addresses, "RepoDesk is ready."]))
        await asyncio.Event().wait()


async def _migrate(settings: StorageSettings) -> None:
    from infra.temporal.client import connect, register_search_attribute

    async with borrow_database(settings):
        if settings.temporal_address:
            await register_search_attribute(await connect(settings.temporal_address, settings))


def _import_product() -> None:
    """Imports the product with garbage collection off, and freezes the result, which is never garbage."""
    gc.disable()
    try:
        importlib.import_module("cli.service")
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.api_host, settings.api_port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise Problem(
            f"The API cannot listen on {host}:{port} ({why}). Check API_HOST and API_PORT."
        ) from None
