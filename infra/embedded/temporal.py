"""Temporal's development server on loopback, keeping its workflows in the home and calling nobody outside."""

import asyncio
import shutil
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from infra.disk import NEEDED_TO_START, free_bytes
from infra.embedded.children import Child, Command
from infra.embedded.home import unusable_home
from infra.embedded.programs import Report, fetch_programs
from infra.embedded.supervision import LOOPBACK, StartFailed, free_port, supervised
from infra.sqlite_files import is_damaged
from models.failures import Problem

_NAME = "Temporal"
_READY_LINE = b"Temporal Server:"  # printed once the namespace and the search attribute are usable
_LONGEST_HOME_BYTES = 450  # SQLite opens no path longer than 512

# Collect garbage rarely while the heap is small, and harder as it nears the limit.
_COLLECTION = {"GOGC": "400", "GOMEMLIMIT": "256MiB"}

_DYNAMIC_CONFIG = {
    "frontend.enableServerVersionCheck": "false",
    # Drop a frozen worker's connection, or each poll that it left open swallows a task for ten seconds.
    "frontend.keepAliveTime": '"3s"',
    "frontend.keepAliveTimeout": '"6s"',
    "system.enableEagerWorkflowStart": "true",
    # An activity goes straight back to the worker that asked for it, without a trip through its queue.
    "system.enableActivityEagerExecution": "true",
    # Every task that does go through a queue waits for this poll, which by default runs 20 times a second.
    "history.transferProcessorMaxPollRPS": "1000",
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
    # Room for thousands of cached workflows, the default, would outgrow the memory limit.
    "history.hostLevelCacheMaxSize": "500",
}


@asynccontextmanager
async def embedded_temporal(
    home: Path, *, ui_port: int | None, report: Report, replace_damaged: bool = False
) -> AsyncIterator[str]:
    """Yields the server's address. With no `ui_port` there is no web UI. The caller holds `home`.

    `replace_damaged` is for a caller that can start its workflows again: a damaged file is then moved aside.
    """
    home = home.resolve()
    if len(bytes(home)) > _LONGEST_HOME_BYTES:
        raise Problem(f"REPODESK_HOME is too long for Temporal: use at most {_LONGEST_HOME_BYTES} bytes.")
    program, file = await temporal_program(report), TemporalFile(home)
    server = _Temporal(Child(_NAME, home), program, free_port(), ui_port, report if replace_damaged else None)
    async with AsyncExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                await stack.enter_async_context(supervised(server, report))
            except StartFailed:
                if not replace_damaged or server.unfinished.exists() or free_bytes(home) < NEEDED_TO_START:
                    raise
                file.mark_damaged()
                await stack.enter_async_context(supervised(server, report))
        except OSError as error:
            raise unusable_home(home, error) from None
        yield f"{LOOPBACK}:{server.port}"


async def temporal_program(report: Report) -> Path:
    return await fetch_programs(_NAME, ["temporalio-cli 1.7.*"], report) / "bin" / "temporal"


async def restart_temporal(home: Path) -> None:
    """Stops the server, which its supervisor then starts again."""
    await Child(_NAME, home).stop_leftover()


class TemporalFile:
    """The SQLite file of the embedded Temporal. All that it holds can be rebuilt from PostgreSQL."""

    def __init__(self, home: Path) -> None:
        self.path = home / "temporal" / "temporal.db"
        self.moved_to = home / "temporal-damaged"
        self.unreported = self.moved_to / "unreported"  # exists until the operator has been told
        self._mark = self.path.with_name("damaged")

    def mark_damaged(self) -> None:
        """Marks the file as damaged, for damage that SQLite's own check cannot see."""
        self._mark.touch()

    def is_damaged(self) -> bool:
        return self._mark.exists() or is_damaged(self.path)

    def move_aside(self) -> None:
        """Moves the damaged file aside, replacing any earlier one."""
        shutil.rmtree(self.moved_to, ignore_errors=True)
        self.path.with_name(self.unreported.name).touch()
        self.path.parent.rename(self.moved_to)


@dataclass(frozen=True)
class _Temporal:
    child: Child
    program: Path
    port: int
    ui_port: int | None
    report_damage: Report | None  # without it, a damaged file is left as it is

    @property
    def folder(self) -> Path:
        return self.child.home / "temporal"

    @property
    def unfinished(self) -> Path:
        """Exists until the first start succeeds: Temporal never repairs a half-made schema."""
        return self.folder / "unfinished"

    @property
    def banner(self) -> Path:
        return self.folder / "banner"

    async def prepare(self) -> Command:
        if self.unfinished.exists():
            shutil.rmtree(self.folder)
        file = TemporalFile(self.child.home)
        if self.report_damage is not None and await asyncio.to_thread(file.is_damaged):
            file.move_aside()
            self.report_damage(
                f"Temporal's file is damaged, and was moved to {file.moved_to}. Open work goes on."
            )
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if not (self.folder / "temporal.db").exists():
            self.unfinished.touch()
        arguments = [
            *(str(self.program), "server", "start-dev", "--disable-config-file", "--env-file=none"),
            *(f"--ip={LOOPBACK}", f"--port={self.port}", self._ui_option()),
            "--db-filename=temporal.db",  # relative, as it becomes part of a URL without being quoted
            *("--sqlite-pragma=journal_mode=wal", "--sqlite-pragma=synchronous=1"),
            *("--search-attribute=Workspace=Keyword", "--log-level=error"),
            *(f"--dynamic-config-value={key}={value}" for key, value in _DYNAMIC_CONFIG.items()),
        ]
        # Without these it needs the user in /etc/passwd, where one from LDAP or systemd-homed is not.
        identity = {"HOME": str(self.folder), "USER": "repodesk"}
        return Command(arguments, self.folder, _COLLECTION | identity, output=self.banner)

    def is_ready(self) -> bool:
        if is_ready := _READY_LINE in self.banner.read_bytes():
            self.unfinished.unlink(missing_ok=True)
        return is_ready

    def _ui_option(self) -> str:
        if self.ui_port is None:
            return "--headless"
        try:
            socket.create_server((LOOPBACK, self.ui_port)).close()
        except (OSError, OverflowError):
            raise Problem(
                f"Port {self.ui_port}, for Temporal's web UI, is in use or not allowed. "
                "Set TEMPORAL_UI_PORT to a free port."
            ) from None
        return f"--ui-port={self.ui_port}"
