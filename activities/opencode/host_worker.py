"""The host worker: the one process of a machine that owns its instances and serves its task queue."""

import asyncio
import contextlib
import time
from functools import partial
from pathlib import Path
from typing import NoReturn
from uuid import UUID

from activities.desk import Desk
from activities.opencode import cards
from activities.opencode.authorization import own_report
from activities.opencode.buttons import ButtonKind
from activities.opencode.deleted_topics import release_deleted_topics
from activities.opencode.host import Host, Hosting, announce_change, launcher_for
from activities.opencode.mode import Mode, host_queue
from activities.opencode.steps import OpenCodeActivities
from activities.opencode.watcher import Watcher
from infra.background import Background
from infra.db import opencode
from infra.file_locks import try_lock
from infra.interruptions import wait_at_most
from infra.logs import log
from infra.opencode.client import open_http
from infra.opencode.instances import Change, Instance
from infra.temporal.workers import run_worker
from models.opencode.tables import Binding, InstanceReport

_REPORT_SECONDS = 5
_NOTICES = {
    Change.IDLE: "OpenCode was idle, so I stopped it. Your next message continues the same session.",
    Change.GAVE_WAY: "OpenCode was idle and made room for another project. Your next message brings it back.",
    Change.GAVE_UP: "OpenCode crashed and could not be kept running. The session is kept.",
}


async def serve_this_machine(desk: Desk) -> None:
    """Returns at once if OpenCode is off or another process has the machine; otherwise runs to the end."""
    mode = desk.shared(Mode)
    if not mode.can_host and not any(mode.state_folder.glob("*.pid")):
        return
    mode.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (mode.state_folder / "lock").open("w") as lock:
        if not try_lock(lock):
            return
        if mode.can_host:
            await _serve(desk)
        else:
            await asyncio.gather(*(orphan.stop() for orphan in launcher_for(mode).survivors()))


async def _serve(desk: Desk) -> None:
    hosting, steps, background = desk.shared(Hosting), OpenCodeActivities(desk), Background()
    async with contextlib.AsyncExitStack() as stack:
        make_room = partial(release_deleted_topics, desk, desk.shared(Mode).host)
        host = Host(desk, await stack.enter_async_context(open_http()), make_room)
        stack.push_async_callback(host.pool.close)
        async with desk.db.transaction() as tx:
            bindings = await opencode.bindings_on(tx, host.name)
        await host.pool.adopt(_managed_folders(bindings))
        stack.push_async_callback(background.close)
        background.repeat(_Watchers(host).keep, every=1)
        background.repeat(lambda: _report_instance_changes(host), every=1)
        hosting.host = host
        stack.callback(setattr, hosting, "host", None)
        methods = [steps.advance_opencode_turn, steps.advance_opencode_card, steps.run_opencode_errand]
        await stack.enter_async_context(
            run_worker(desk.jobs.client, host_queue(desk, host.name), [], methods, drain_seconds=1)
        )
        stack.callback(host.closing.set)
        await asyncio.Event().wait()


class _Watchers:
    """Keeps one watcher for each topic whose server runs, and no instance that no topic needs."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._watchers: dict[tuple[UUID, str | None, int], asyncio.Task[None]] = {}

    async def keep(self) -> NoReturn:
        desk = self._host.desk
        try:
            with desk.db.notifications.watch(f"opencode@{self._host.name}") as changed:
                while True:
                    changed.clear()
                    await self._look()
                    await wait_at_most(changed, _REPORT_SECONDS)
        finally:
            for task in self._watchers.values():
                task.cancel()
            await asyncio.gather(*self._watchers.values(), return_exceptions=True)
            self._watchers.clear()

    async def _look(self) -> None:
        host = self._host
        report = own_report(host.desk.shared(Mode))
        report.instances = tuple(map(_describe, host.pool.running))
        async with host.desk.db.transaction() as tx:
            await tx.merge(report)
            bindings = await opencode.bindings_on(tx, host.name)
        self._watch(bindings)
        wanted = _managed_folders(bindings)
        for instance in host.pool.running:
            # A new topic is saved a moment after its instance was used to make its session.
            is_unused = not instance.users and time.monotonic() - instance.used_at > _REPORT_SECONDS
            if is_unused and instance.folder not in wanted:
                await host.pool.stop(instance.folder)

    def _watch(self, bindings: list[Binding]) -> None:
        wanted = {
            (binding.id, binding.session_id, client.port): (binding, client)
            for binding in bindings
            if binding.session_id and (client := self._host.running_client(binding))
        }
        for key, task in list(self._watchers.items()):
            if task.done() and not task.cancelled() and (error := task.exception()):
                log.warning("opencode_watcher_failed", error=error)
            if task.done() or key not in wanted:
                self._watchers.pop(key).cancel()
        for key in wanted.keys() - self._watchers.keys():
            self._watchers[key] = asyncio.create_task(Watcher(self._host, *wanted[key]).run())


async def _report_instance_changes(host: Host) -> NoReturn:
    while True:
        instance, change = await host.changes.get()
        log.info(
            "opencode_instance", change=change.value, pid=instance.process.pid, port=instance.process.port
        )
        async with host.desk.db.transaction() as tx:
            await announce_change(tx, host.name)
            if change is Change.STARTED:
                continue
            for binding in await opencode.bindings_on(tx, host.name):
                if binding.port or binding.folder != str(instance.folder):
                    continue
                await cards.close_all(host.desk, tx, binding, "OpenCode stopped before this was answered.")
                if notice := _NOTICES.get(change):
                    key = f"opencode:{binding.id}:{change}:{instance.process.started_at.timestamp()}"
                    keyboard = ((ButtonKind.RESTART.button("Restart", binding.id),),)
                    silent = change is not Change.GAVE_UP
                    await host.desk.outbox.post(
                        tx, key, binding.actor, notice, keyboard=keyboard, silent=silent
                    )


def _managed_folders(bindings: list[Binding]) -> set[Path]:
    return {Path(binding.folder) for binding in bindings if binding.folder and not binding.port}


def _describe(instance: Instance) -> InstanceReport:
    process = instance.process
    return InstanceReport(
        folder=str(process.folder), port=process.port, pid=process.pid, busy=instance.users > 0
    )
