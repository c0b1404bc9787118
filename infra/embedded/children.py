"""Child processes. One gets no secrets and no Ctrl-C, and is found again if it outlives RepoDesk."""

import asyncio
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil

_STOP_SECONDS = 20
_LOG_BYTES = 5_000_000
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    folder: Path = Path("/")
    environment: Mapping[str, str] = field(default_factory=dict)
    user: int | None = None
    descriptors: Sequence[int] = ()
    output: Path | None = None  # receives standard output afresh, in place of the log


@dataclass(frozen=True)
class Child:
    """A slot in the home for one child process at a time, with its log and its pid record."""

    name: str
    home: Path

    @property
    def log(self) -> Path:
        return self.home / "logs" / f"{self.name.lower()}.log"

    @property
    def _record(self) -> Path:
        return self.home / "run" / f"{self.name.lower()}.json"

    def spawn(self, command: Command) -> subprocess.Popen[bytes]:
        # Not asyncio's subprocess: uvloop's cannot change user.
        with (
            self._roomy_log().open("ab") as log,
            command.output.open("wb") if command.output else nullcontext(log) as output,
        ):
            process = subprocess.Popen(
                command.arguments,
                cwd=command.folder,
                env={"PATH": os.defpath, "TZ": "UTC", **command.environment},
                user=command.user,
                group=command.user,
                extra_groups=None if command.user is None else [],
                umask=0o077,
                pass_fds=command.descriptors,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
                preexec_fn=_interrupt_when_orphaned(),
            )
        try:
            self._remember(psutil.Process(process.pid), command)
        except OSError:
            process.kill()
            process.wait()
            raise
        return process

    def find(self) -> psutil.Process | None:
        """The recorded process, if it still runs. A pid alone may belong to anyone by now."""
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid, started, arguments = json.loads(self._record.read_bytes())
            process = psutil.Process(pid)
            if abs(_started(process) - started) < 2 and process.cmdline() == arguments:
                return process
        return None

    def last_words(self) -> str:
        with suppress(OSError):
            lines = self.log.read_text(errors="replace").splitlines()[-3:]
            return "\n".join(f"  {line[-160:]}" for line in lines)
        return ""

    async def stop_leftover(self) -> None:
        if process := self.find():
            await stop(process)

    def _remember(self, process: psutil.Process, command: Command) -> None:
        self._record.parent.mkdir(mode=0o700, exist_ok=True)
        self._record.write_text(json.dumps([process.pid, _started(process), list(command.arguments)]))

    def _roomy_log(self) -> Path:
        self.log.parent.mkdir(mode=0o700, exist_ok=True)
        if self.log.exists() and self.log.stat().st_size > _LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))
        return self.log


async def stop(process: psutil.Process, request: signal.Signals = signal.SIGINT) -> None:
    """Signals the process, waits, then kills it. psutil checks each time that the pid was not reused."""
    with suppress(psutil.NoSuchProcess):
        process.send_signal(request)
        process.resume()
        if not await _ends(process):
            for member in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            await _ends(process)


async def reap(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        await stop(psutil.Process(process.pid))
        await exit_status(process)


async def exit_status(process: subprocess.Popen[bytes], interval: float = 0.02) -> int:
    while (status := process.poll()) is None:  # noqa: ASYNC110 (a blocked thread could not be cancelled)
        await asyncio.sleep(interval)
    return status


async def _ends(process: psutil.Process) -> bool:
    deadline = time.monotonic() + _STOP_SECONDS
    while process.is_running() and not _dead(process):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.02)
    return True


def _dead(process: psutil.Process) -> bool:
    # A process shows as a zombie while its other threads still hold its ports and files.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1


def _started(process: psutil.Process) -> float:
    """When the process started, in seconds from boot, which setting the clock does not change."""
    return process.create_time() - psutil.boot_time()


def _interrupt_when_orphaned() -> Callable[[], object] | None:
    """A pre-exec hook that stops the child if RepoDesk is killed. None outside Linux, which lacks one."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGINT))
