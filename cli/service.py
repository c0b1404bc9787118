"""Wires one process: the desk, its workers and its API. They stop in the reverse order, intake first."""

import contextlib
import inspect
import os
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import workflows
from activities.catalog import Catalog
from activities.desk import Desk, open_desk
from activities.feature import Activities
from api.server import serve_api
from cli.storage import Servers
from infra.background import Background
from infra.db import workers
from infra.db.database import open_database
from infra.db.migrate import check_migrated, migrate
from infra.discovery import modules_of
from infra.environment import lines_without_effect
from infra.settings import Settings
from infra.temporal.client import connect, register_search_attribute
from infra.temporal.jobs import Jobs
from infra.temporal.workers import run_worker
from models.failures import Problem
from models.jobs import Queue

CATALOG = Catalog.discover()
WORKFLOWS = [
    member
    for module in modules_of(workflows)
    for _, member in inspect.getmembers(module, inspect.isclass)
    if hasattr(member, "run") and member.__module__ == module.__name__
]
_DRAIN_SECONDS = {Queue.CHAT: 10, Queue.CODING: 0}


@dataclass(frozen=True)
class Service:
    desk: Desk
    advice: list[str]
    addresses: list[str]
    bot_username: str | None


@contextlib.asynccontextmanager
async def run_service(
    settings: Settings,
    servers: Servers,
    listener: socket.socket | None,
    queues: Sequence[str] | None,
    *,
    prepare: bool,
) -> AsyncIterator[Service]:
    """Runs one process's API and workers for as long as the block lasts.

    With a listener it serves the API. With `queues` it is a worker of those, or of all if it is empty.
    """
    chosen = [] if queues is None else _queues(queues)
    async with contextlib.AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(servers.database_url))
        client = await connect(servers.temporal_address, settings)
        if prepare:
            await migrate(db, settings.repodesk_home / "backups")
            await register_search_attribute(client)
        else:
            await check_migrated(db)
        jobs = Jobs(db, client, settings.temporal_task_queue, settings.base_url)
        desk = await stack.enter_async_context(open_desk(settings, CATALOG, db, jobs))
        advice = await _start_features(desk)
        for queue in chosen:
            await stack.enter_async_context(_work(desk, queue))
        serving = serve_api(desk, listener, alone=prepare) if listener else contextlib.nullcontext()
        username = await stack.enter_async_context(serving)
        for queue in chosen:  # last, because their first turns would slow the start
            stack.push_async_callback(_start_periodic_tasks(desk, queue).close)
        yield Service(desk, advice, _addresses(settings) if listener else [], username)


def _queues(names: Sequence[str]) -> list[Queue]:
    try:
        return list(dict.fromkeys(Queue(name.strip().lower()) for name in names)) or list(Queue)
    except ValueError:
        raise Problem(f"--queue should be {' or '.join(Queue)}.") from None


async def _start_features(desk: Desk) -> list[str]:
    for feature in desk.catalog.features:
        for kind in feature.settings:
            desk.configured(kind)
    advice = [await feature.start(desk) for feature in desk.catalog.features if feature.start]
    desk.catalog.unlist_what_is_off(desk)
    return [*lines_without_effect(), *filter(None, advice)]


@contextlib.asynccontextmanager
async def _work(desk: Desk, queue: Queue) -> AsyncIterator[None]:
    groups = [
        kind(desk) for feature in desk.catalog.features for kind in feature.activities if kind.queue is queue
    ]
    worker = partial(run_worker, desk.jobs.client, drain_seconds=_DRAIN_SECONDS[queue])
    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(worker(desk.jobs.task_queue(queue), WORKFLOWS, _methods(groups)))
        if on_host := _methods([group for group in groups if group.on_host]):
            await stack.enter_async_context(worker(desk.host_queue(queue), [], on_host))
        await _send_heartbeat(desk, queue)
        yield


def _methods(groups: Sequence[Activities]) -> list[Callable[..., Any]]:
    return [
        getattr(group, name)
        for group in groups
        for name, _ in inspect.getmembers(type(group), inspect.isfunction)
        if not name.startswith("_")
    ]


def _start_periodic_tasks(desk: Desk, queue: Queue) -> Background:
    chores = Background()
    chores.repeat(partial(_send_heartbeat, desk, queue), every=5)
    if queue is Queue.CHAT:
        chores.repeat(desk.ledger.mark_abandoned, every=60)
    for feature in desk.catalog.features:
        for chore in feature.chores:
            if chore.queue is queue:
                chores.repeat(partial(chore.run, desk), every=chore.every)
    return chores


async def _send_heartbeat(desk: Desk, queue: Queue) -> None:
    async with desk.db.transaction() as tx:
        await workers.report(tx, f"{os.getpid()}@{socket.gethostname()}", queue)


def _addresses(settings: Settings) -> list[str]:
    host = f"[{settings.api_host}]" if ":" in settings.api_host else settings.api_host
    lines = [f"API:          http://{host}:{settings.api_port}"]
    if settings.temporal_ui:
        lines.append(f"Temporal UI:  {settings.temporal_ui}")
    return lines
