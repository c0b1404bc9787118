"""The one way to run repository code. When a job ends, however it ends, every process of it is gone."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import psutil

from infra.sandbox.apparmor import restricts_namespaces
from infra.sandbox.bubblewrap import UNPRIVILEGED_ID, command_line
from infra.sandbox.jobs import MIB, Finished, Job, Limit, Limits, Toolchain
from infra.sandbox.watchdog import first_limit_passed
from models.failures import Problem

_LONGEST_LINE = 32 * MIB
_KEEP = 64 * 1024
_FIXES = {
    "Unknown option": "Install bubblewrap 0.8 or later.",
    "root may not mount": "Run the coding worker as an ordinary user, as docker-compose.yml does.",
    "execvp": "Add the folders that RepoDesk's Python needs to CODING_TOOL_PATHS.",
}
_NAMESPACE_FIX = (
    "Allow unprivileged user namespaces: with the sysctl user.max_user_namespaces above 0 and, in Docker, "
    "the security options of the coding worker in docker-compose.yml."
)
APPARMOR_FIX = "AppArmor denies it user namespaces. `repodesk doctor` prints the profile to install."


class SandboxUnavailable(Problem):
    def __init__(self, why: str, fix: str) -> None:
        super().__init__(f"The sandbox cannot run ({why}). {fix}")


class Running:
    """A job's pipes, and the limit that ended it, if one did."""

    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout, self.stderr = process.stdin, process.stdout, process.stderr
        self.exceeded: Limit | None = None
        self._process = process
        self._init: int | None = None

    async def wait(self) -> int:
        return await self._process.wait()

    def _find_init(self) -> None:
        """The kernel ends all of a process namespace with its first process, and before it."""
        (init,) = psutil.Process(self._process.pid).children()
        self._init = os.pidfd_open(init.pid)

    async def _enforce(self, job: Job) -> None:
        self.exceeded = await first_limit_passed(self._process.pid, job)
        self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self._init is not None:
                signal.pidfd_send_signal(self._init, signal.SIGKILL)
            elif self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)

    async def _end(self) -> None:
        self._kill()
        self.stdin.close()
        if self._init is not None:
            try:
                await _readable(self._init)
            finally:
                os.close(self._init)


class Sandbox:
    def __init__(
        self, *, hidden: Sequence[Path] = (), tools: Sequence[Path] = (), program: str = "bwrap"
    ) -> None:
        """`tools` are shown read-only and put on PATH. `hidden` stays out of sight even inside those."""
        self._hidden, self._tools, self._program = hidden, [path.resolve() for path in tools], program
        self._toolchain: Toolchain | None = None

    def with_toolchain(self, toolchain: Toolchain) -> "Sandbox":
        """A sandbox whose every job also has these tools, variables and services."""
        sandbox = Sandbox(
            hidden=self._hidden, tools=[*toolchain.folders, *self._tools], program=self._program
        )
        sandbox._toolchain = toolchain
        return sandbox

    async def probe(self) -> None:
        """Raises SandboxUnavailable, with the cause and the fix, unless jobs can run here."""
        found = await self.run(
            Job(["sh", "-c", "git --version && bash --version"], limits=Limits(seconds=60))
        )
        if not found.ok:
            raise SandboxUnavailable("it has no git or no bash", "Install both under /usr.")

    async def run(self, job: Job, stdin: bytes = b"", keep: int = _KEEP) -> Finished:
        """Runs a job to its end and keeps the last `keep` bytes of what it printed."""
        async with self.start(job) as running:
            if not running.stdin.is_closing():  # uvloop raises at a write to a job that has ended
                running.stdin.write(stdin)
            running.stdin.close()
            (stdout, cut), (stderr, _), exit_code = await asyncio.gather(
                tail(running.stdout, keep), tail(running.stderr, _KEEP), running.wait()
            )
        return Finished(exit_code, stdout, stderr, cut, running.exceeded)

    @contextlib.asynccontextmanager
    async def start(self, job: Job) -> AsyncIterator[Running]:
        job = self._toolchain.wrap(job) if self._toolchain else job
        async with contextlib.AsyncExitStack() as stack:
            channel, theirs = socket.socketpair()
            stack.enter_context(channel)
            with theirs:
                running = Running(await self._spawn(job, theirs.fileno()))
            # Entered first so that it closes last: by then no process is left to connect to it.
            door = await stack.enter_async_context(contextlib.AsyncExitStack())
            stack.push_async_callback(running._end)
            await _readable(channel.fileno())
            ready, listeners, _, _ = socket.recv_fds(channel, 1, 1, socket.MSG_CMSG_CLOEXEC)
            if not ready:
                raise _diagnose((await running.stderr.read(_KEEP)).decode(errors="replace"))
            running._find_init()
            if job.door:
                await door.enter_async_context(
                    job.door(door.enter_context(socket.socket(fileno=listeners[0])))
                )
            stack.callback(asyncio.create_task(running._enforce(job)).cancel)
            channel.send(b".")
            yield running

    async def _spawn(self, job: Job, channel_fd: int) -> Process:
        if sys.platform != "linux":
            raise SandboxUnavailable("it needs Linux", "Run the coding worker of docker-compose.yml.")
        if not (program := shutil.which(self._program)):
            raise SandboxUnavailable("bubblewrap is missing", "Install it: apt install bubblewrap.")
        for mount in job.mounts:
            if mount.writable:
                mount.source.mkdir(parents=True, exist_ok=True)
                if os.geteuid() == 0:
                    os.chown(mount.source, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        return await asyncio.create_subprocess_exec(
            *command_line(program, job, self._tools, self._hidden, channel_fd),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env={},  # the sandbox can read the environment of its first process
            cwd="/",
            pass_fds=[channel_fd],
            start_new_session=True,
            limit=_LONGEST_LINE,
        )


async def tail(stream: asyncio.StreamReader, keep: int) -> tuple[bytes, bool]:
    """The last `keep` bytes of a stream, and whether there were more."""
    kept, total = bytearray(), 0
    while chunk := await stream.read(_KEEP):
        total += len(chunk)
        kept += chunk
        del kept[:-keep]
    return bytes(kept), total > keep


async def _readable(descriptor: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)


def _diagnose(complaint: str) -> SandboxUnavailable:
    otherwise = APPARMOR_FIX if restricts_namespaces() else _NAMESPACE_FIX
    fix = next((fix for sign, fix in _FIXES.items() if sign in complaint), otherwise)
    return SandboxUnavailable(complaint.strip().rpartition("\n")[2][:200] or "it printed nothing", fix)
