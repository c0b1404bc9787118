"""Stores each process's log in batches, so that logging never waits for PostgreSQL."""

import contextlib
import os
import socket
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, select

from activities.access.scopes import DeploymentScope
from activities.desk import Desk
from infra.db import logs
from infra.db.paging import page
from infra.logs import unstored
from models.observability.logs import Level, LogEntry, LogView
from models.resources import Page, Paging

_BATCH_SECONDS = 2


@dataclass(frozen=True)
class LogFilter:
    level: Level | None = None  # this one or worse
    event: str | None = None  # how its name starts
    since: datetime | None = None


async def list_logs(scope: DeploymentScope, paging: Paging, wanted: LogFilter) -> Page[LogView]:
    levels = list(Level)
    query = select(LogEntry).where(
        col(LogEntry.level).in_(levels[levels.index(wanted.level or Level.INFO) :]),
        col(LogEntry.event).startswith(wanted.event or "", autoescape=True),
        wanted.since is None or col(LogEntry.created_at) >= wanted.since,
    )
    return (await page(scope.tx, query, paging)).map(LogView.of)


async def keep_storing(desk: Desk) -> None:
    desk.background.repeat(lambda: _store(desk), every=_BATCH_SECONDS)
    desk.cleanup.push_async_callback(_store_the_last, desk)


async def trim(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await logs.trim(tx)


async def _store(desk: Desk) -> None:
    """Writes the buffered log to PostgreSQL. Entries stay buffered until committed, to survive an outage."""
    if not (batch := list(unstored)):
        return
    process = f"{os.getpid()}@{socket.gethostname()}"
    entries = [
        LogEntry(created_at=at, level=Level(level), event=event, process=process, detail=detail)
        for at, level, event, detail in batch
    ]
    async with desk.db.transaction() as tx:
        await logs.add(tx, entries)
        await logs.trim(tx)
    for line in batch:
        if unstored and unstored[0] is line:  # a full buffer may have dropped it meanwhile
            unstored.popleft()


async def _store_the_last(desk: Desk) -> None:
    with contextlib.suppress(Exception):  # they are on stdout too, and must not fail a stop
        await _store(desk)
