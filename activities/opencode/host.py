"""This machine as an OpenCode host: finds the server that has a topic's session."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import aiohttp
from dotenv import dotenv_values

from activities.desk import Desk
from activities.opencode.mode import Mode
from infra.db.database import Tx
from infra.environment import ENV_FILE
from infra.opencode.client import OpenCodeClient
from infra.opencode.discovery import discover
from infra.opencode.folders import Folders, folder_name
from infra.opencode.instances import AllBusy, Change, Instance, InstancePool, Limits
from infra.opencode.processes import Launcher
from models.failures import NotSent, Problem
from models.opencode.tables import Binding
from models.opencode.types import OpenCodeCause
from models.text.markdown import code

_ROOM_SECONDS = 20


@dataclass(frozen=True)
class SessionConnection:
    client: OpenCodeClient
    session_id: str
    gone: asyncio.Event = field(default_factory=asyncio.Event)  # set only for a server that RepoDesk runs
    started_at: datetime | None = None  # of that server's process


def launcher_for(mode: Mode) -> Launcher:
    # Provider keys for OpenCode may stand in the same .env.
    from_file = dotenv_values(ENV_FILE, encoding="utf-8-sig")
    environment = {name: value for name, value in from_file.items() if value} | dict(os.environ)
    return Launcher(mode.settings.opencode_path, mode.state_folder, mode.settings.ports, environment)


async def announce_change(tx: Tx, host: str) -> None:
    """Makes the host look at its topics again once this commits."""
    await tx.notify(f"opencode@{host}")


class Host:
    def __init__(
        self, desk: Desk, http: aiohttp.ClientSession, make_room: Callable[[], Awaitable[bool]] | None = None
    ) -> None:
        """`make_room` is called when all instances are busy, and says whether one will soon be free."""
        mode = desk.shared(Mode)
        settings = mode.settings
        self.desk = desk
        self.name = mode.host
        self.settings = settings
        self.closing = asyncio.Event()
        self.changes: asyncio.Queue[tuple[Instance, Change]] = asyncio.Queue()
        self.folders = Folders(
            base=settings.project_base_path,
            create=settings.auto_create_project_dirs,
            roots=settings.opencode_link_roots,
            user_home=Path.home(),
            repodesk_home=desk.settings.repodesk_home,
        )
        limits = Limits(
            instances=settings.opencode_max_instances,
            idle_seconds=settings.opencode_idle_timeout_ms / 1000,
            health_seconds=settings.opencode_health_check_interval_ms / 1000,
            startup_seconds=settings.opencode_startup_timeout_ms / 1000,
        )
        self.pool = InstancePool(
            launcher_for(mode), limits, http, lambda *each: self.changes.put_nowait(each)
        )
        self._http = http
        self._make_room = make_room
        password = settings.opencode_server_password
        self._password = password.get_secret_value() if password else None

    def external(self, port: int, folder: str) -> OpenCodeClient:
        return OpenCodeClient(self._http, port, folder, self._password)

    async def discover(self, folder: str | None = None) -> list[OpenCodeClient]:
        """The servers started by hand in this folder, or else in any that /link allows."""
        in_scope = self.folders.allows if folder is None else Path(folder).resolve().__eq__
        return await discover(self._http, in_scope, self.pool.ports, self._password)

    def running_client(self, binding: Binding) -> OpenCodeClient | None:
        """A client of the topic's server, without starting one."""
        if binding.folder is None:
            return None
        if binding.port:
            return self.external(binding.port, binding.folder)
        instance = self.pool.find(Path(binding.folder))
        return instance.client if instance and instance.ready.is_set() else None

    async def awake_client(self, binding: Binding) -> OpenCodeClient | None:
        """Like `running_client`, but waits for an instance that is being adopted or started."""
        if binding.folder and not binding.port and (instance := self.pool.find(Path(binding.folder))):
            await instance.ready.wait()
        return self.running_client(binding)

    async def relocate(self, binding: Binding) -> OpenCodeClient | None:
        """The topic's own server if it answers, or one that was started in its folder since."""
        client = self.running_client(binding)
        if client is None or await client.is_healthy():
            return client
        for client in await self.discover(binding.folder):
            async with self._changing(binding) as current:
                if current.port:
                    current.port = client.port
            return client
        return None

    @contextlib.asynccontextmanager
    async def instance(self, folder: Path) -> AsyncIterator[Instance]:
        """The folder's instance, started if need be. It counts as busy until the block ends."""
        async with contextlib.AsyncExitStack() as stack:
            instance, give_up_at = None, None
            while instance is None:
                try:
                    instance = await stack.enter_async_context(self.pool.use(folder))
                except AllBusy:
                    if give_up_at is None and self._make_room and await self._make_room():
                        give_up_at = time.monotonic() + _ROOM_SECONDS
                    if give_up_at is None or time.monotonic() > give_up_at:
                        raise
                    await asyncio.sleep(0.25)
            yield instance

    @contextlib.asynccontextmanager
    async def reach(self, binding: Binding) -> AsyncIterator[SessionConnection]:
        """Connects to the topic's session.

        Makes whichever of folder, instance and session is missing. Raises `Problem` or `CallFailed`.
        """
        if binding.port:
            if (client := await self.relocate(binding)) is None:
                raise NotSent(OpenCodeCause.UNREACHABLE)
            yield SessionConnection(client, await self._session_of(binding, client))
        else:
            async with self.instance(await self._folder_of(binding)) as instance:
                session_id = await self._session_of(binding, instance.client)
                yield SessionConnection(
                    instance.client, session_id, instance.gone, instance.process.started_at
                )

    async def _folder_of(self, binding: Binding) -> Path:
        if binding.folder is None:
            made = self.folders.for_project(folder_name(binding.name) or f"topic-{binding.topic_id}")
            async with self._changing(binding) as current:
                binding.folder = current.folder = current.folder or str(made)
            text = (
                f"This topic is now an OpenCode session in {code(binding.folder)}. /projects picks another."
            )
            async with self.desk.db.transaction() as tx:
                await self.desk.outbox.post(
                    tx, f"opencode:{binding.id}:folder", binding.actor, text, silent=True
                )
        folder = Path(binding.folder)
        # The folder or the rules may have changed since it was linked.
        return folder if self.pool.find(folder) else self.folders.checked(folder)

    async def _session_of(self, binding: Binding, client: OpenCodeClient) -> str:
        if binding.session_id is None:
            made = await client.create_session()
            async with self._changing(binding) as current:
                binding.session_id = current.session_id = current.session_id or made.id
        return binding.session_id

    @contextlib.asynccontextmanager
    async def _changing(self, binding: Binding) -> AsyncIterator[Binding]:
        async with self.desk.db.transaction() as tx:
            if (current := await tx.lock(Binding, binding.id)) is None:
                raise Problem("This topic has been disconnected.")
            yield current
            await announce_change(tx, self.name)


class Hosting:
    """Holds the host while this process is the one that serves this machine."""

    def __init__(self, _: Desk) -> None:
        self.host: Host | None = None
