"""A PostgreSQL with durable commits that only the holder of the home can reach, even if that is root."""

import asyncio
import os
import pwd
import secrets
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from infra.embedded.children import Child, Command, stop
from infra.embedded.home import unusable_home
from infra.embedded.programs import Report, fetch_programs
from infra.embedded.supervision import LOOPBACK, free_port, run_to_end, supervised
from models.failures import Problem

_NAME = "PostgreSQL"
_LOCALE = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"

# PostgreSQL refuses to run as root. Distributions give this id to no account, so unlike `nobody` it is
# shared with no other service, and it is within the 65,536 ids that a rootless container has.
_SERVER_UID = 65527

_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",  # a socket's path holds only about 100 bytes
    "max_connections": "200",
    "shared_buffers": "32MB",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    "max_parallel_workers_per_gather": "0",  # they need more /dev/shm than a container has
    "max_logical_replication_workers": "0",
    "jit": "off",
    # Statements and failing rows hold what people wrote, which must not outlive its erasure in a log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


@asynccontextmanager
async def embedded_postgres(home: Path, report: Report) -> AsyncIterator[str]:
    """Yields a superuser's URL. The caller holds `home`."""
    programs = await postgres_programs(report)
    home = home.resolve()
    async with AsyncExitStack() as stack:
        try:
            descriptor = stack.enter_context(_opened(home))
            server = _Postgres(Child(_NAME, home), programs, descriptor, free_port())
            await server.create_if_missing(report)
            url = _url(home, server.port)
            await stack.enter_async_context(supervised(server, report))
        except OSError as error:
            raise unusable_home(home, error) from None
        yield url


async def postgres_programs(report: Report) -> Path:
    return await fetch_programs(_NAME, ["postgresql 17.*"], report) / "bin"


def running_postgres(home: Path) -> str | None:
    """The URL of the server that another process is running on `home`, if there is one."""
    with suppress(psutil.Error):
        if (process := Child(_NAME, home).find()) and "-p" in (arguments := process.cmdline()):
            return _url(home, int(arguments[arguments.index("-p") + 1]))
    return None


@dataclass(frozen=True)
class _Postgres:
    child: Child
    programs: Path
    descriptor: int
    port: int

    @property
    def folder(self) -> Path:
        return self.child.home / "postgres"

    @property
    def title(self) -> str:
        """What every process of this cluster, and of no other, shows in its command line."""
        folder = os.fstat(self.descriptor)
        return f"repodesk-{folder.st_dev}-{folder.st_ino}"

    async def create_if_missing(self, report: Report) -> None:
        """Runs initdb in a temporary folder and then renames it, so that `data` is never half made."""
        if (self.folder / "data").exists():
            return
        report("Creating the database")
        await self.child.stop_leftover()
        shutil.rmtree(self.folder / "partial", ignore_errors=True)
        with (self.folder / "password").open("w") as password:
            os.fchmod(password.fileno(), 0o600)
            print(secrets.token_hex(32), file=password, flush=True)
            os.fsync(password.fileno())
        initdb = self._command(
            "initdb",
            *("-D", self._path("partial"), f"--pwfile={self._path('password')}"),
            *("--username=repodesk", "--auth=scram-sha-256", "--encoding=UTF8", f"--locale={_LOCALE}"),
            # 256 random bits need no stretching, which every new connection would pay for.
            *("--set=scram_iterations=1", "--data-checksums", "--no-instructions"),
            user=self._hand_over(_nobody()),  # initdb, unlike the server, needs an account with a name
        )
        await run_to_end(self.child, initdb)
        (self.folder / "partial").rename(self.folder / "data")
        os.fsync(self.descriptor)  # were a power cut to undo the renaming, the next start would begin again

    async def prepare(self) -> Command:
        await asyncio.gather(*(stop(process, signal.SIGQUIT) for process in self._stranded()))
        # Nothing uses the data now, but the pid in this file may have passed to another process.
        (self.folder / "data" / "postmaster.pid").unlink(missing_ok=True)
        settings = (f"--{name}={value}" for name, value in {**_SETTINGS, "cluster_name": self.title}.items())
        user = self._hand_over(_SERVER_UID)
        return self._command("postgres", "-D", self._path("data"), "-p", str(self.port), *settings, user=user)

    def is_ready(self) -> bool:
        with suppress(FileNotFoundError):
            return (self.folder / "data" / "postmaster.pid").read_bytes().split()[-1:] == [b"ready"]
        return False

    def _stranded(self) -> list[psutil.Process]:
        """Backends that outlived a killed server. They would keep the next one from starting."""
        if not (self.folder / "data" / "postmaster.pid").exists():
            return []
        start, owner = f"postgres: {self.title}:", self.folder.stat().st_uid
        return [
            process
            for process in psutil.process_iter(["cmdline", "uids"])
            if " ".join(process.info["cmdline"] or ()).startswith(start)
            and process.info["uids"].real == owner
        ]

    def _path(self, name: str) -> str:
        """A path through the inherited descriptor, so the server's user needs no access to parent folders."""
        return (
            f"/proc/self/fd/{self.descriptor}/{name}" if sys.platform == "linux" else str(self.folder / name)
        )

    def _command(self, program: str, *arguments: str, user: int | None) -> Command:
        return Command(
            [str(self.programs / program), *arguments],
            environment={"LC_ALL": "C"},
            user=user,
            descriptors=[self.descriptor],
        )

    def _hand_over(self, uid: int) -> int | None:
        """As root, gives the folder to `uid` and returns that as the user to run as. None for anyone else."""
        if os.geteuid() != 0:
            return None
        if self.folder.stat().st_uid != uid:
            try:
                # The top folder goes last: once it has changed hands, everything has.
                for path in (*self.folder.rglob("*"), self.folder):
                    os.chown(path, uid, uid, follow_symlinks=False)
            except OSError as error:
                raise Problem(
                    f"PostgreSQL refuses to run as root, and {self.folder} cannot be given to another user "
                    f"({error.strerror}). Run RepoDesk as an ordinary user, or set DATABASE_URL."
                ) from None
        return uid


@contextmanager
def _opened(home: Path) -> Iterator[int]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "postgres").mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(home / "postgres", os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _nobody() -> int:
    return pwd.getpwnam("nobody").pw_uid


def _url(home: Path, port: int) -> str:
    password = (home / "postgres" / "password").read_text().strip()
    return f"postgresql://repodesk:{password}@{LOOPBACK}:{port}/postgres"
