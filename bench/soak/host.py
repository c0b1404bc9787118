"""One `repodesk serve` on its embedded servers, with its data and its log on a small disk."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import asyncpg
import psutil
from aiohttp import web
from platformdirs import user_cache_path

from bench.serving import REPODESK, Program
from demo.github import GitHubStandIn
from demo.model import ModelStandIn
from demo.standin import StandIn
from demo.telegram import TelegramStandIn
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port
from infra.review.ocr import fetch_ocr
from models.conditions import ConditionKind
from tests.install import Install, Process
from tests.opencode.bot import Bot
from tests.opencode.machine import developer_machine
from tests.recovery.small_disk import SmallDisk, small_disk

_DISK_MB = 1200  # the sandbox wants 512 MiB free
_ALERT_SECONDS = 90


class Alerts(StandIn):
    """The operator's alert webhook."""

    def __init__(self) -> None:
        super().__init__()
        self._begun: set[str] = set()
        self.app.router.add_post("/", self._take)

    async def arrives(self, kind: ConditionKind) -> bool:
        with contextlib.suppress(TimeoutError):
            return await self.until(lambda: kind in self._begun, _ALERT_SECONDS)
        return False

    async def _take(self, request: web.Request) -> web.Response:
        self._begun.add((await request.json())["kind"])
        self.changed()
        return web.Response()


class _Install(Install):
    disk: SmallDisk

    @property
    def database_url(self) -> str:
        if url := running_postgres(self.disk.outside(self.home)):
            return url
        raise ConnectionError("PostgreSQL is not running")


class Host:
    def __init__(self, install: _Install, disk: SmallDisk, opencode: Bot, alerts: Alerts) -> None:
        self.install, self.disk, self.opencode, self.alerts = install, disk, opencode, alerts
        self.home = disk.outside(install.home)
        self._boots = 0

    async def boot(self) -> None:
        self._boots += 1
        log, disk = self.disk.path / f"serve-{self._boots}.log", self.disk
        disk.outside(log).touch()

        class OnTheDisk(Program):
            command = disk.enter("sh", "-c", f'exec "$0" "$@" >> "{log}" 2>&1', REPODESK)

            @property
            def stdout(self) -> str:
                return disk.outside(log).read_text()

        self.install.process = OnTheDisk
        self.serving: Process = await self.install.start()

    async def cut_power(self) -> None:
        """Ends `serve` and all that it started, at once."""
        serving = psutil.Process(self.serving.pid)
        processes = [serving, *serving.children(recursive=True)]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        await self.serving.ended()
        await asyncio.to_thread(psutil.wait_procs, processes[1:], 5)

    async def sql(self, query: str, *values: object) -> list[asyncpg.Record]:
        """Outlasts a full disk and a reboot, so the query must be safe to repeat."""
        while True:
            with contextlib.suppress(
                OSError,
                asyncpg.OperatorInterventionError,
                asyncpg.InsufficientResourcesError,
                asyncpg.PostgresConnectionError,
                asyncpg.InterfaceError,
            ):
                return await self.install.sql(query, *values)
            await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def open_host(folder: Path) -> AsyncIterator[Host]:
    await fetch_ocr(print)
    async with contextlib.AsyncExitStack() as stack:
        disk = stack.enter_context(small_disk(folder / "disk", _DISK_MB))
        telegram = await stack.enter_async_context(TelegramStandIn())
        github = await stack.enter_async_context(GitHubStandIn(html_host="https://github.com"))
        model = await stack.enter_async_context(ModelStandIn())
        machine = await stack.enter_async_context(developer_machine(folder / "developer"))
        (machine.home / ".cache" / "repodesk").symlink_to(user_cache_path("repodesk"))
        alerts = await stack.enter_async_context(Alerts())
        install = _Install(folder, telegram, github, model, None, None)
        install.disk, install.home = disk, disk.path / "home"
        opencode = await stack.enter_async_context(Bot(install, machine))
        opencode.homes = [disk.outside(install.home)]
        install.env |= {name: value for name, value in opencode.settings.items() if value is not None} | {
            "REPODESK_HOME": install.home,
            "TEMPORAL_UI_PORT": free_port(),
            "OPENCODE_ENABLED": "true",
            "MIN_FREE_DISK_MB": 50,
            "GITHUB_POLL_SECONDS": 2,
            "ALERT_AFTER_SECONDS": 0,
            "ALERT_WEBHOOK_URL": alerts.url,
        }
        yield Host(install, disk, opencode, alerts)
