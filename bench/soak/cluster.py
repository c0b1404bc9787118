"""Two API processes and three workers, on servers of their own. Whatever dies is started again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import asyncpg
import psutil

from bench.soak.front import Front
from infra.db.database import is_outage
from infra.embedded.children import Child
from infra.embedded.postgres import embedded_postgres
from infra.embedded.supervision import free_port
from infra.embedded.temporal import embedded_temporal
from tests.install import Install, Process, eventually, open_install

_START_SECONDS = 240


class Replica:
    """One process, kept running as a container's restart policy would keep it."""

    def __init__(self, install: Install, command: str) -> None:
        self._install, self.command = install, command
        self.port = free_port()
        self.process: Process | None = None  # None until it is ready
        self.own_exits = 0  # after it was ready, and without being killed

    async def keep_running(self) -> None:
        while True:
            process = await self._install.spawn(self.command, API_PORT=self.port)
            with contextlib.suppress(AssertionError):  # it refuses to start while a server is away
                self.process = await process.ready()
            await process.ended(timeout=None)
            self.own_exits += self.process is not None
            self.process = None

    async def ready(self) -> Process:
        return await eventually(lambda: self.process, _START_SECONDS)

    async def kill(self) -> None:
        process = await self.ready()
        self.process = None
        await process.kill()


class Server:
    """An embedded server, which its supervisor starts again."""

    def __init__(self, name: str, home: Path) -> None:
        self._child = Child(name, home)
        self._back = asyncio.Event()

    @property
    def process(self) -> psutil.Process | None:
        return self._child.find()

    def hear(self, news: str) -> None:
        if news.endswith("is running again"):
            self._back.set()

    async def crash(self) -> None:
        process = await eventually(self._child.find)
        self._back.clear()
        process.kill()
        await asyncio.wait_for(self._back.wait(), _START_SECONDS)


class Cluster:
    """The first API process and the first worker are never killed, so that a leak has time to show."""

    def __init__(self, install: Install, postgres: Server, temporal: Server) -> None:
        self.install, self.postgres, self.temporal = install, postgres, temporal
        self.apis = [Replica(install, "api") for _ in range(2)]
        self.workers = [Replica(install, "worker") for _ in range(3)]
        self.replicas = [*self.apis, *self.workers]
        self.front = Front([api.port for api in self.apis])

    async def sql(self, query: str, *values: object) -> list[asyncpg.Record]:
        """Outlasts a restart of PostgreSQL, so the query must be safe to repeat."""
        while True:
            try:
                return await self.install.sql(query, *values)
            except Exception as error:
                if not is_outage(error):
                    raise
            await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def open_cluster(folder: Path) -> AsyncIterator[Cluster]:
    home = folder / "servers"
    postgres, temporal = Server("PostgreSQL", home), Server("Temporal", home)
    async with (
        embedded_postgres(home, postgres.hear) as postgres_url,
        embedded_temporal(home, ui_port=None, report=temporal.hear) as temporal_address,
        open_install(folder, (postgres_url, temporal_address)) as install,
    ):
        cluster = Cluster(install, postgres, temporal)
        install.env |= {
            "PUBLIC_URL": "https://bot.example.com",
            "API_PORT": cluster.apis[0].port,
            "GITHUB_POLL_SECONDS": None,
        }
        migration = await install.run("migrate")
        if migration.code:
            raise RuntimeError(migration.output)
        async with cluster.front, asyncio.TaskGroup() as keeping:
            install.telegram.feed.webhook_proxy = cluster.front.url
            keepers = [keeping.create_task(replica.keep_running()) for replica in cluster.replicas]
            for replica in cluster.replicas:
                await replica.ready()
            yield cluster
            for keeper in keepers:
                keeper.cancel()
