"""Starts `opencode serve`, finds it again after a restart, and signals only what is provably ours."""

import asyncio
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from infra.embedded import children
from infra.opencode.environment import instance_environment
from models.failures import Problem
from models.frozen import Frozen

_LAUNCH = "REPODESK_OPENCODE_LAUNCH"
_PASSWORD = "OPENCODE_SERVER_PASSWORD"
# The child writes its own pid file, so no crash of RepoDesk can leave a process that nothing records.
_RECORD_AND_RUN = 'echo $$ > "$0" && exec "$@"'
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


class Launch(Frozen):
    """Kept in the process's environment. Its token names the pid file, which a reused pid cannot match."""

    token: str
    folder: Path
    port: int
    at: datetime


class ServerProcess:
    def __init__(
        self,
        process: psutil.Process,
        launch: Launch,
        password: str,
        pid_file: Path,
        child: subprocess.Popen[bytes] | None = None,  # its supervisor, if this process started it
    ) -> None:
        self.pid = process.pid
        self.folder = launch.folder
        self.port = launch.port
        self.started_at = launch.at
        self.password = password
        self._process = process
        self._pid_file = pid_file
        self._child = child
        self._supervisor = _supervisor_of(process)
        self._descendants: set[psutil.Process] = set()

    @property
    def is_running(self) -> bool:
        return _is_alive(self._process)

    def note_descendants(self) -> None:
        """Remembers its commands, for systems where the supervisor cannot find them after a crash."""
        with suppress(psutil.Error):
            found = self._process.children(recursive=True)
            self._descendants = set(filter(_is_alive, self._descendants.union(found)))

    async def stop(self) -> None:
        self.note_descendants()
        family = (self._process, *self._descendants)
        await asyncio.gather(*(children.stop(member, signal.SIGTERM) for member in family))
        if self._supervisor:
            await children.stop(self._supervisor, signal.SIGTERM)
        if self._child:
            self._child.poll()
        self._pid_file.unlink(missing_ok=True)


class Launcher:
    def __init__(self, program: str, state: Path, ports: range, environment: Mapping[str, str]) -> None:
        self._program = program
        self._state = state
        self._ports = ports
        self._environment = environment

    def log_of(self, port: int) -> Path:
        return self._state / f"{port}.log"

    def start(self, folder: Path, reserved_ports: Collection[int]) -> ServerProcess:
        launch = Launch(
            token=secrets.token_hex(16),
            folder=folder,
            port=self._free_port(reserved_ports),
            at=datetime.now(UTC),
        )
        password = secrets.token_urlsafe(32)
        environment = instance_environment(self._environment)
        environment |= {_LAUNCH: launch.model_dump_json(), _PASSWORD: password, "PWD": str(folder)}
        command = [self._find_program(), "serve", "--hostname", "127.0.0.1", "--port", str(launch.port)]
        pid_file = self._state / f"{launch.token}.pid"
        self._state.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with self.log_of(launch.port).open("wb") as log:
                # Not asyncio's subprocess, which kills its child when the loop closes.
                child = subprocess.Popen(
                    [sys.executable, "-I", _SUPERVISOR],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            raise Problem(f"OpenCode could not start in {folder}: {error.strerror}.") from None
        assert child.stdin and child.stdout
        with child.stdin, child.stdout:
            recorded = ["/bin/sh", "-c", _RECORD_AND_RUN, str(pid_file.absolute()), *command]
            os.write(child.stdin.fileno(), json.dumps(recorded).encode() + b"\n")
            if not (pid := child.stdout.readline()):
                raise Problem(f"OpenCode could not start. Its output is in {self.log_of(launch.port)}.")
            return ServerProcess(psutil.Process(int(pid)), launch, password, pid_file, child)

    def survivors(self) -> Iterator[ServerProcess]:
        """The servers that an earlier run of this install started and that still run."""
        for pid_file in sorted(self._state.glob("*.pid")):
            if survivor := _verify(pid_file):
                yield survivor
            else:
                pid_file.unlink()

    def _find_program(self) -> str:
        path = self._environment.get("PATH", os.defpath)
        if found := shutil.which(Path(self._program).expanduser(), path=path):
            return str(Path(found).absolute())
        raise Problem(
            f"OpenCode was not found as “{self._program}”. "
            "Install it (npm install -g opencode-ai), or set OPENCODE_PATH to the program."
        )

    def _free_port(self, reserved: Collection[int]) -> int:
        for port in self._ports:
            if port not in reserved:
                with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                    return port
        raise Problem(
            f"Every port from {self._ports[0]} to {self._ports[-1]} is taken. "
            "Change OPENCODE_PORT_START or OPENCODE_PORT_POOL_SIZE."
        )


def _verify(pid_file: Path) -> ServerProcess | None:
    try:
        process = psutil.Process(int(pid_file.read_text()))
        environment = process.environ()
        launch = Launch.model_validate_json(environment[_LAUNCH])
        found = ServerProcess(process, launch, environment[_PASSWORD], pid_file)
    except (psutil.Error, ValueError, KeyError):
        return None
    return found if launch.token == pid_file.stem else None


def _supervisor_of(server: psutil.Process) -> psutil.Process | None:
    """None for a server that an earlier release started, or whose supervisor was killed."""
    with suppress(psutil.Error):
        if (parent := server.parent()) and str(_SUPERVISOR) in parent.cmdline():
            return parent
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
