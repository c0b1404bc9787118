"""The coding host: this machine's sandbox, its limits and its work folders."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Iterable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit
from urllib.request import getproxies
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator

from activities.desk import Desk
from infra.codex.launch import probe_codex
from infra.db import coding
from infra.db.database import Tx
from infra.disk import LowDisk, free_bytes
from infra.environment import ENV_FILE, FromEnvironment, Listed
from infra.sandbox.bubblewrap import covering_folder
from infra.sandbox.cache import SetUpCache
from infra.sandbox.egress import Egress
from infra.sandbox.folder import WorkFolder, remove
from infra.sandbox.jobs import MIB, Limits
from infra.sandbox.registries import Registries
from infra.sandbox.sandbox import Sandbox
from infra.settings import StorageSettings
from infra.source.locks import locked
from models.coding.policy import Rules
from models.coding.tables import CodingHostStatus
from models.failures import Problem
from models.jobs import Queue
from models.rows import now

_KEEP_IDLE_FILES = timedelta(hours=1)
_FIRST_REPORT_SECONDS = 5


def _folder(path: Path) -> Path:
    if not path.expanduser().is_dir():
        raise ValueError
    return path.expanduser().resolve()


class CodingSettings(FromEnvironment):
    coding_registries: Listed[str] = Field(
        (),
        description="the package registries that set-up may reach: hosts or addresses, separated by commas",
    )
    coding_policy_network: bool = Field(
        True, description="true or false: whether, without CODING_REGISTRIES, a policy may open public hosts"
    )
    coding_lfs_mb: int = Field(
        200, ge=0, description="the MiB of Git LFS files that a task fetches, 0 or more"
    )
    coding_tool_paths: Listed[Annotated[Path, AfterValidator(_folder)]] = Field(
        (), description="existing folders of programs outside /usr that tasks may use, separated by commas"
    )
    coding_max_tasks: int = Field(
        2, ge=1, le=100, description="how many tasks a worker runs at once, from 1 to 100"
    )
    coding_minutes: float = Field(
        30, gt=0, le=120, description="the minutes that a command or turn gets, up to 120"
    )
    coding_memory_mb: int = Field(4096, ge=256, description="a task's memory in MiB, at least 256")
    coding_disk_mb: int = Field(10240, ge=64, description="a task's disk space in MiB, at least 64")
    coding_processes: int = Field(1024, ge=128, description="a task's processes and threads, at least 128")

    @model_validator(mode="after")
    def _check_registries(self) -> Self:
        Registries.parse(self.coding_registries)
        return self

    @model_validator(mode="after")
    def _check_tool_paths(self) -> Self:
        for tools in self.coding_tool_paths:
            if covering := covering_folder(tools, [StorageSettings.load().repodesk_home]):
                raise Problem(
                    f"CODING_TOOL_PATHS: tasks could not see {tools}, because the sandbox replaces or hides "
                    f"{covering}. Keep the programs in another folder, such as one under /opt."
                )
        return self


class CodingHost:
    def __init__(self, desk: Desk) -> None:
        settings = desk.configured(CodingSettings)
        self._desk = desk
        self._root = desk.settings.repodesk_home / "tasks"
        self._registries = Registries.parse(settings.coding_registries)
        self._policy_sets_network = settings.coding_policy_network and not self._registries.is_set
        self._caches = desk.settings.repodesk_home / "task-cache"
        self.lfs_bytes = settings.coding_lfs_mb * MIB
        self._places = asyncio.Semaphore(settings.coding_max_tasks)
        self._proven = False
        self.sandbox = Sandbox(
            hidden=[desk.settings.repodesk_home, ENV_FILE], tools=settings.coding_tool_paths
        )
        self.limits = Limits(
            seconds=settings.coding_minutes * 60,
            memory_bytes=settings.coding_memory_mb * MIB,
            processes=settings.coding_processes,
            disk_bytes=settings.coding_disk_mb * MIB,
        )

    def egress(self, rules: Rules | None = None) -> Egress:
        settings, rules = self._desk.settings, rules or Rules()
        servers = (self._desk.db.url, f"//{self._desk.jobs.client.service_client.config.target_host}")
        ports = {
            settings.api_port,
            settings.temporal_ui_port,
            *(urlsplit(url).port or 5432 for url in servers),
        }
        reachable = self._registries.with_policy(
            rules.hosts, public=rules.public_network, may_choose=self._policy_sets_network
        )
        return Egress(reachable, ports, getproxies())

    def cache(self, repository_id: UUID, submodules: Iterable[str]) -> SetUpCache:
        """The set-up cache for this repository and this set of readable submodules.

        So what was built from a submodule never reaches a requester who cannot read it.
        """
        readable = hashlib.sha256("\0".join(sorted(submodules)).encode()).hexdigest()[:16]
        return SetUpCache(self._caches / f"{repository_id.hex}-{readable}")

    async def require_room(self, refused: str) -> None:
        if self._is_low_on_disk():
            await self._tidy_caches()
        if self._is_low_on_disk():
            raise LowDisk(refused)

    @contextlib.asynccontextmanager
    async def folder(self, task_id: UUID) -> AsyncIterator[WorkFolder]:
        """The task's work folder, once this host has capacity and any earlier attempt has released it."""
        async with self._places, self._claim(task_id) as folder:
            yield folder

    async def discard(self, task_id: UUID) -> None:
        async with self._claim(task_id) as folder:
            await remove(folder.root)
            (folder.root.parent / "lock").unlink()
            with contextlib.suppress(OSError):  # another process has already claimed it anew
                folder.root.parent.rmdir()

    async def report(self) -> None:
        """Tells the other processes whether tasks can run here."""
        problem = None
        if not self._proven:
            try:
                await probe_codex(self.sandbox)
                self._proven = True
            except Problem as found:
                problem = str(found)
        async with self._desk.db.transaction() as tx:
            queue = self._desk.host_queue(Queue.CODING)
            await coding.report_host(
                tx,
                queue,
                problem,
                has_registries=bool(self._registries.hosts),
                policy_sets_network=self._policy_sets_network,
            )

    async def tidy(self) -> None:
        """Removes the folders of tasks that are over or moved away, and the files of those that wait."""
        await self._tidy_caches()
        if not (ids := [UUID(path.name) for path in self._root.glob("?" * 32)]):
            return
        async with self._desk.db.transaction() as tx:
            tasks = {task.id: task for task in await coding.by_ids(tx, ids)}
        for task_id in ids:
            task = tasks.get(task_id)
            if task is None or task.ended_at or task.host != self._desk.host_queue(Queue.CODING):
                await self.discard(task_id)
            elif task.stage.is_waiting and task.moved_at < now() - _KEEP_IDLE_FILES:
                async with self._claim(task_id) as folder:
                    await folder.start_over()

    async def _tidy_caches(self) -> None:
        """Removes set-up caches that are old or whose repository is gone, and all of them on a full disk."""
        if not (folders := list(self._caches.glob("?" * 32 + "-*"))):
            return
        async with self._desk.db.transaction() as tx:
            with_policy = {repository_id.hex for repository_id, _ in await coding.watched(tx)}
        for folder in folders:
            unwanted = folder.name[:32] not in with_policy or self._is_low_on_disk()
            await SetUpCache(folder).remove_if_old(unwanted=unwanted)

    def _is_low_on_disk(self) -> bool:
        return free_bytes(self._desk.settings.repodesk_home) < self._desk.settings.min_free_disk

    @contextlib.asynccontextmanager
    async def _claim(self, task_id: UUID) -> AsyncIterator[WorkFolder]:
        place = self._root / task_id.hex
        while True:
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            async with locked(place / "lock") as lock:
                if os.fstat(lock).st_nlink:  # otherwise whoever held it discarded the folder, lock and all
                    yield WorkFolder(place / "files", self.sandbox, self.limits)
                    return


async def require_host(desk: Desk) -> CodingHostStatus:
    """A machine that can run Codex in a sandbox. There is no fallback without one."""
    hosts: list[CodingHostStatus] = []
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_FIRST_REPORT_SECONDS):  # a worker that has just started is still probing
            while not hosts:
                async with desk.db.transaction() as tx:
                    hosts = await coding.live_hosts(tx)
                await asyncio.sleep(0 if hosts else 0.25)
    if not hosts:
        raise Problem("No coding worker is running. Whoever runs this bot can start `repodesk worker`.")
    best = min(hosts, key=lambda host: bool(host.problem))
    if best.problem:
        raise Problem(best.problem)
    return best


async def choose_host(desk: Desk, tx: Tx, last: str | None = None) -> str:
    """The task queue of the machine to run Codex on: `last`, else this one, else any that can.

    If none can, this machine is chosen, and then reports why it cannot.
    """
    here = desk.host_queue(Queue.CODING)
    able = [host.queue for host in await coding.live_hosts(tx) if not host.problem]
    return next((host for host in (last, here, *able) if host and host in able), here)
