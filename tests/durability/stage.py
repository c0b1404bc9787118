"""An installation that can cause every kind of effect, whose workers a test kills and starts again."""

import asyncio
import contextlib
from pathlib import Path

import psutil

from infra.opencode.client import open_http
from infra.review.ocr import fetch_ocr
from tests.coding.team import set_policy
from tests.github.team import enter_app
from tests.install import FILES, REPO, open_install
from tests.opencode.bot import Bot
from tests.opencode.machine import developer_machine

PUSHED = "acme/pushed"  # only one task at a time pushes here, so its pushes can be counted


class Tap:
    """A loopback port in front of OpenCode that keeps all that is sent to it."""

    def __init__(self, target):
        self._target = target
        self.sent = bytearray()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._carry, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _carry(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        await asyncio.gather(_pipe(reader, far_writer, self.sent), _pipe(far_reader, writer, bytearray()))


async def _pipe(reader, writer, copy):
    with contextlib.suppress(ConnectionError):
        while chunk := await reader.read(65536):
            copy += chunk
            writer.write(chunk)
    writer.close()


class Stage:
    """Two workers, because every effect that is held keeps a connection or two of its process's pool."""

    def __init__(self, install, bot, http, tap):
        self.install, self.bot, self.http, self.tap = install, bot, http, tap
        self._workers = []
        self.pushed = install.github.add_repository(PUSHED, FILES)
        install.env |= {
            "GITHUB_REPOS": f"{REPO},{PUSHED}",
            "CODING_MAX_TASKS": 20,
            "GITHUB_POLL_SECONDS": None,
        }
        self._with_opencode = {name: value for name, value in bot.settings.items() if value is not None}
        self._with_opencode["OPENCODE_ENABLED"] = "true"

    async def open(self):
        assert (await self.install.run("migrate")).code == 0
        await self.install.start("api", **self._with_opencode)
        await self.start_workers()
        await enter_app(self.install)
        for name in (REPO, PUSHED):
            await set_policy(self.install, name)

    async def start_workers(self):
        if any(worker.code is None for worker in self._workers):
            return
        self._workers = await asyncio.gather(
            self.install.start("worker", "--queue", "chat", **self._with_opencode),
            self.install.start("worker", "--queue", "coding"),
        )

    def has_sandbox_for(self, task_id):
        for child in psutil.Process(self._workers[1].pid).children(recursive=True):
            with contextlib.suppress(OSError):
                if task_id.hex in Path(f"/proc/{child.pid}/mountinfo").read_text():
                    return True
        return False

    async def kill_workers(self):
        await asyncio.gather(*(worker.kill() for worker in self._workers))


@contextlib.asynccontextmanager
async def open_stage(folders, servers):
    await fetch_ocr(print)
    async with (
        developer_machine(folders.mktemp("developer")) as machine,
        machine.terminal(machine.project("by-hand")) as (terminal, _),
        Tap(terminal.port) as tap,
        open_http() as http,
        open_install(folders.mktemp("crashes"), servers) as install,
        Bot(install, machine) as bot,
    ):
        stage = Stage(install, bot, http, tap)
        await stage.open()
        yield stage
