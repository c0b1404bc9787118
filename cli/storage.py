"""Finds an installation's PostgreSQL and Temporal: the operator's own, or the embedded ones."""

import asyncio
import contextlib
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cli.terminal import note
from infra.disk import NEEDED_TO_START, explaining_full_disk, free_bytes, full_disk
from infra.embedded.home import hold_home
from infra.embedded.postgres import embedded_postgres, running_postgres
from infra.embedded.temporal import embedded_temporal
from infra.settings import StorageSettings
from models.failures import Problem

if TYPE_CHECKING:
    from infra.db.database import Database


@dataclass(frozen=True)
class Servers:
    database_url: str
    temporal_address: str


def external_servers(settings: StorageSettings) -> Servers:
    if settings.database_url and settings.temporal_address:
        return Servers(settings.database_url.get_secret_value(), settings.temporal_address)
    missing = "TEMPORAL_ADDRESS" if settings.database_url else "DATABASE_URL"
    raise Problem(
        f"{missing} is not set. This command needs your own servers; `repodesk serve` brings its own."
    )


@contextlib.asynccontextmanager
async def start_servers(settings: StorageSettings) -> AsyncIterator[Servers]:
    """Starts whichever the settings do not name, side by side. The caller holds the home."""
    home = settings.repodesk_home
    postgres = (
        contextlib.nullcontext(settings.database_url.get_secret_value())
        if settings.database_url
        else embedded_postgres(home, note)
    )
    temporal = (
        contextlib.nullcontext(settings.temporal_address)
        if settings.temporal_address
        else embedded_temporal(home, ui_port=settings.temporal_ui_port, report=note, replace_damaged=True)
    )
    if not (settings.database_url and settings.temporal_address):
        _make_room_to_start(home)
    async with contextlib.AsyncExitStack() as stack:
        with explaining_full_disk(home):
            async with asyncio.TaskGroup() as group:
                url = group.create_task(stack.enter_async_context(postgres))
                address = group.create_task(stack.enter_async_context(temporal))
        yield Servers(url.result(), address.result())


def _make_room_to_start(home: Path) -> None:
    if free_bytes(home) < NEEDED_TO_START:
        for cache in ("mirrors", "task-cache"):
            shutil.rmtree(home / cache, ignore_errors=True)
    if free_bytes(home) < NEEDED_TO_START:
        raise full_disk(home)


def has_database(settings: StorageSettings) -> bool:
    """False where the embedded one has never been started."""
    return bool(settings.database_url) or (settings.repodesk_home / "postgres" / "data").exists()


def require_database(settings: StorageSettings) -> None:
    """Raises `Problem` if there is no installation, so that a command in the wrong folder creates none."""
    if not has_database(settings):
        raise Problem(
            f"There is no installation in {settings.repodesk_home}, so nothing was done. "
            "Run this in the folder that holds RepoDesk's .env, or set REPODESK_HOME or DATABASE_URL."
        )


def running_database(settings: StorageSettings) -> str | None:
    """The database's URL. None if it is the embedded one and that is not running."""
    own = settings.database_url
    return own.get_secret_value() if own else running_postgres(settings.repodesk_home)


@contextlib.asynccontextmanager
async def reach_database(settings: StorageSettings) -> AsyncIterator["Database"]:
    """The database as it is, for a short command, whether or not `serve` is running."""
    from infra.db.database import open_database

    home = settings.repodesk_home
    async with contextlib.AsyncExitStack() as stack:
        if (url := running_database(settings)) is None:
            stack.enter_context(hold_home(home))
        with contextlib.nullcontext() if settings.database_url else explaining_full_disk(home):
            url = url or await stack.enter_async_context(embedded_postgres(home, note))
            db = await stack.enter_async_context(open_database(url))
        yield db


@contextlib.asynccontextmanager
async def borrow_database(settings: StorageSettings) -> AsyncIterator["Database"]:
    """Like `reach_database`, and migrates the database first."""
    from infra.db.migrate import migrate

    async with reach_database(settings) as db:
        await migrate(db, settings.repodesk_home / "backups")
        yield db
