"""One OpenCode server for each project folder: started on demand, kept healthy, never stopped mid-turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Container, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import aiohttp

from infra.logs import log
from infra.opencode.client import OpenCodeClient
from infra.opencode.processes import Launcher, ServerProcess
from models.failures import CallFailed, Problem

_LOOK_SECONDS = 0.25
_ANSWER_SECONDS = 5
_MISSED_CHECKS = 3
_STABLE_SECONDS = 300


class AllBusy(Problem):
    """The instance limit is reached, and none is idle."""


class Change(StrEnum):
    STARTED = "started"
    STOPPED = "stopped"
    IDLE = "idle"
    GAVE_WAY = "gave_way"
    CRASHED = "crashed"
    GAVE_UP = "gave_up"


@dataclass(frozen=True)
class Limits:
    instances: int
    idle_seconds: float
    health_seconds: float
    startup_seconds: float
    restart_delays: Sequence[float] = (1, 2, 4, 8, 16)


@dataclass(eq=False)
class Instance:
    process: ServerProcess
    client: OpenCodeClient
    crashes: int = 0  # in a row, before this start
    users: int = 0
    started_at: float = field(default_factory=time.monotonic)
    used_at: float = field(default_factory=time.monotonic)
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    gone: asyncio.Event = field(default_factory=asyncio.Event)
    failure: str = "OpenCode was stopped while it was starting."

    @property
    def folder(self) -> Path:
        return self.process.folder


class InstancePool:
    def __init__(
        self,
        launcher: Launcher,
        limits: Limits,
        http: aiohttp.ClientSession,
        report: Callable[[Instance, Change], None],
    ) -> None:
        self.limits = limits
        self._launcher = launcher
        self._http = http
        self._report = report
        self._instances: dict[Path, Instance] = {}
        self._keepers: dict[asyncio.Task[None], Path] = {}
        self._endings: dict[asyncio.Task[None], Path] = {}
        self._roster = asyncio.Lock()

    @property
    def running(self) -> list[Instance]:
        return [each for each in self._instances.values() if each.ready.is_set()]

    @property
    def ports(self) -> set[int]:
        return {each.process.port for each in self._instances.values()}

    def find(self, folder: Path) -> Instance | None:
        return self._instances.get(folder)

    async def adopt(self, wanted: Container[Path]) -> None:
        """Takes over the servers of an earlier run that are still wanted, and stops the others."""
        for process in self._launcher.survivors():
            if process.folder in wanted and process.folder not in self._instances:
                self._enrol(process, crashes=0)
            else:
                await process.stop()

    @asynccontextmanager
    async def use(self, folder: Path) -> AsyncIterator[Instance]:
        """A healthy instance, which counts as busy until the block ends."""
        instance = self.find(folder)
        if instance is None or not instance.process.is_running:
            instance = await self._start(folder, crashes=0)
        instance.users += 1
        try:
            await instance.ready.wait()
            if instance.gone.is_set():
                raise Problem(instance.failure)
            yield instance
        finally:
            instance.users -= 1
            instance.used_at = time.monotonic()

    async def is_idle(self, instance: Instance) -> bool:
        used_at = instance.used_at
        # Looks at the users again, since a turn can begin while OpenCode is being asked.
        return not (
            instance.users or await _has_work(instance) or instance.users or instance.used_at != used_at
        )

    async def stop(self, folder: Path) -> None:
        for keeper in [task for task, kept in self._keepers.items() if kept == folder]:
            keeper.cancel()
        if instance := self.find(folder):
            await self._retire(instance, Change.STOPPED)

    async def close(self) -> None:
        """Stops every instance but those in the middle of a turn, which the next start adopts."""
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        await asyncio.gather(*map(self._leave, list(self._instances.values())), *self._endings)

    async def _leave(self, instance: Instance) -> None:
        if await _has_work(instance):
            log.warning("opencode_left_to_finish_its_turn", pid=instance.process.pid)
        else:
            await self._retire(instance, Change.STOPPED)

    async def _start(self, folder: Path, crashes: int) -> Instance:
        if endings := [task for task, ended in self._endings.items() if ended == folder]:
            await asyncio.wait(endings)
        async with self._roster:
            if known := self.find(folder):
                if known.process.is_running:
                    return known
                await self._retire(known, Change.CRASHED)
            if len(self._instances) >= self.limits.instances:
                await self._make_room()
            return self._enrol(self._launcher.start(folder, self.ports), crashes)

    async def _make_room(self) -> None:
        for instance in sorted(self.running, key=lambda each: each.used_at):
            if await self.is_idle(instance):
                return await self._retire(instance, Change.GAVE_WAY)
        raise AllBusy(
            f"All {self.limits.instances} OpenCode instances are busy. "
            "Try again when one has finished, or raise OPENCODE_MAX_INSTANCES."
        )

    def _enrol(self, process: ServerProcess, crashes: int) -> Instance:
        client = OpenCodeClient(self._http, process.port, str(process.folder), process.password)
        instance = self._instances[process.folder] = Instance(process, client, crashes)
        keeper = asyncio.create_task(self._keep(instance))
        self._keepers[keeper] = process.folder
        keeper.add_done_callback(self._keepers.pop)
        return instance

    async def _retire(self, instance: Instance, change: Change) -> None:
        if instance.gone.is_set():
            return
        del self._instances[instance.folder]
        instance.gone.set()
        instance.ready.set()
        self._report(instance, change)
        ending = asyncio.create_task(instance.process.stop())
        self._endings[ending] = instance.folder
        ending.add_done_callback(self._endings.pop)
        await asyncio.shield(ending)

    async def _keep(self, instance: Instance) -> None:
        """The whole life of one instance."""
        if await self._came_up(instance):
            instance.ready.set()
            self._report(instance, Change.STARTED)
            ending = await self._watch(instance)
        else:
            # Whoever asked for a first start is told why it failed, and decides whether to try again.
            ending = Change.CRASHED if instance.crashes else Change.STOPPED
        if instance.gone.is_set():
            return
        if ending is Change.CRASHED:
            await self._recover(instance)
        else:
            await self._retire(instance, ending)

    async def _came_up(self, instance: Instance) -> bool:
        output = self._launcher.log_of(instance.process.port)
        try:
            async with asyncio.timeout(self.limits.startup_seconds):
                while instance.process.is_running:
                    # OpenCode never answers a call that arrives between opening its port and being ready.
                    if await instance.client.is_healthy(within=0.5):
                        return not instance.gone.is_set()
                    await asyncio.sleep(0.1)
            instance.failure = f"OpenCode stopped while it was starting. Its output is in {output}."
        except TimeoutError:
            instance.failure = (
                f"OpenCode did not start within {self.limits.startup_seconds:g} s "
                f"(OPENCODE_STARTUP_TIMEOUT_MS). Its output is in {output}."
            )
        return False

    async def _watch(self, instance: Instance) -> Change:
        missed, checked_at = 0, time.monotonic()
        while instance.process.is_running and missed < _MISSED_CHECKS:
            if time.monotonic() - checked_at >= self.limits.health_seconds:
                missed = 0 if await instance.client.is_healthy() else missed + 1
                checked_at = time.monotonic()
                instance.process.note_descendants()
            if time.monotonic() - instance.used_at >= self.limits.idle_seconds:
                if await self.is_idle(instance):
                    return Change.IDLE
                instance.used_at = time.monotonic()
            await asyncio.sleep(_LOOK_SECONDS)
        return Change.CRASHED

    async def _recover(self, instance: Instance) -> None:
        was_stable = instance.ready.is_set() and time.monotonic() - instance.started_at > _STABLE_SECONDS
        crashes = 0 if was_stable else instance.crashes
        if crashes == len(self.limits.restart_delays):
            return await self._retire(instance, Change.GAVE_UP)
        await self._retire(instance, Change.CRASHED)
        await asyncio.sleep(self.limits.restart_delays[crashes])
        try:
            await self._start(instance.folder, crashes + 1)
        except Problem:
            self._report(instance, Change.GAVE_UP)


async def _has_work(instance: Instance) -> bool:
    """Whether the instance is busy. A timeout counts as busy; if it hangs, the health checks end it."""
    try:
        return bool(await asyncio.wait_for(instance.client.busy_sessions(), _ANSWER_SECONDS))
    except TimeoutError:
        return True
    except CallFailed:
        return False
