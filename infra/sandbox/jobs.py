"""A sandbox job and its result. A job gets only the mounts and limits that it names."""

import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

MIB = 2**20
NICENESS = 10  # a tenth of an ordinary share. At 19, a busy machine would starve the job
HOME = "/home/sandbox"
# Below the ephemeral range and unlike the ports that test suites choose.
DOOR_PORT = 1949
DOOR_URL = f"http://127.0.0.1:{DOOR_PORT}"
_COLOUR_OR_NUL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\0")

# Serves a job's one listening socket, which is DOOR_URL inside. A sandbox has no other network.
Door = Callable[[socket.socket], AbstractAsyncContextManager[object]]


@dataclass(frozen=True)
class Limits:
    seconds: float = 1800
    memory_bytes: int = 4096 * MIB
    processes: int = 1024  # threads count too
    disk_bytes: int = 10240 * MIB


class Limit(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    DISK = "disk"


@dataclass(frozen=True)
class Mount:
    """A folder of the host. A writable one belongs to the sandbox: RepoDesk only ever deletes it."""

    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    mounts: Sequence[Mount] = ()
    cwd: str = "/"
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = Limits()
    door: Door | None = None
    keeps_service_data: bool = False  # later jobs start from its database


@dataclass(frozen=True)
class Toolchain:
    """The tools, services and variables that a policy adds to every job of a task."""

    folders: Sequence[Path] = ()
    services: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def wrap(self, job: Job) -> Job:
        """The variables are set only after the sandbox's limits are, since one of them can load code."""
        variables = [f"{name}={value}" for name, value in self.env.items() if name not in job.env]
        start = [
            "/etc/sandbox/start.sh",
            "keep" if job.keeps_service_data else "copy",
            " ".join(self.services),
        ]
        # CI does not set NO_COLOR, and tests that compare coloured output fail with it.
        return replace(job, argv=["env", "-u", "NO_COLOR", *variables, "bash", *start, *job.argv])


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: bytes  # the end of it, when `cut`
    stderr: bytes
    cut: bool
    exceeded: Limit | None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.exceeded is None

    @property
    def failure(self) -> str | None:
        if self.exceeded:
            return f"it passed its {self.exceeded} limit"
        return f"exit code {self.exit_code}" if self.exit_code else None

    @property
    def text(self) -> str:
        return _COLOUR_OR_NUL.sub("", (self.stdout + self.stderr).decode(errors="replace")).strip()
