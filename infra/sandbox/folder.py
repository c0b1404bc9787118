"""A task's work folder. RepoDesk never opens a file in it: all that leaves it is an untrusted patch."""

import asyncio
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from uuid import UUID

from infra.sandbox.jobs import HOME, Door, Finished, Job, Limits, Mount, Toolchain
from infra.sandbox.origin import Origin
from infra.sandbox.sandbox import Sandbox
from models.coding.manifests import LOCK_FILES
from models.coding.patch import LARGEST_PATCH_BYTES
from models.failures import Problem

WORK = "/work"
CONTEXT = "/context"  # files from RepoDesk: attachments, skills and certificates
_CONFLICT = 3
_SCRIPT = (Path(__file__).parent / "checkout.sh").read_text()


class WorkFolder:
    def __init__(self, root: Path, sandbox: Sandbox, limits: Limits) -> None:
        self.root, self.sandbox, self.limits = root, sandbox, limits
        self.origin = Origin(root / "origin.git")
        self.session = root / "session"
        self._context = root / "context"
        self._bare_sandbox = sandbox

    def use(self, toolchain: Toolchain) -> None:
        """Gives the toolchain to the jobs that run repository code or Codex. Git's own jobs do without it."""
        self.sandbox = self._bare_sandbox.with_toolchain(toolchain)
        _make_public(self._context)  # so that a file which is provided during a job reaches it

    def mounts(self, *, writable: bool = True) -> list[Mount]:
        """What repository code sees. Its home holds the packages that set-up installed."""
        return [
            Mount(self.origin.path, "/origin"),
            Mount(self.root / "work", WORK, writable),
            Mount(self.root / "home", HOME, writable=True),
            Mount(self.root / "tmp", "/tmp", writable=True),
            *[Mount(self._context, CONTEXT)] * self._context.exists(),
        ]

    def provide(self, path: str, content: bytes) -> str:
        """Gives jobs a file to read, and returns its path there."""
        file = self._context / path
        for folder in reversed(file.parents[: len(Path(path).parts)]):
            _make_public(folder)
        file.write_bytes(content)
        file.chmod(0o644)
        return f"{CONTEXT}/{path}"

    async def start_over(self) -> None:
        """Leaves only Codex's session."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        await remove(*(path for path in self.root.iterdir() if path != self.session))

    def mark_prepared(self, mark: UUID) -> None:
        (self.root / mark.hex).touch()

    def is_prepared(self, mark: UUID | None) -> bool:
        return mark is not None and (self.root / mark.hex).exists()

    async def run(
        self, command: str, door: Door | None = None, env: Mapping[str, str] | None = None
    ) -> Finished:
        argv = ["bash", "-c", f"exec 2>&1; {command}"]
        return await self.sandbox.run(Job(argv, self.mounts(), WORK, env or {}, self.limits, door))

    async def run_set_up(
        self, command: str, door: Door, env: Mapping[str, str], secrets: Mapping[str, str]
    ) -> Finished:
        """The secrets go by standard input, because any user of the host can read a command line."""
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in secrets.items())
        argv = ["bash", "-c", f'exec 2>&1; eval "$(cat)"; {command}']
        job = Job(argv, self.mounts(), WORK, env, self.limits, door, keeps_service_data=True)
        return await self.sandbox.run(job, exports.encode())

    async def reset(self, commit: str, patch: bytes = b"") -> str | None:
        """Makes the files `commit` plus `patch`. If the two conflict, returns git's account of it."""
        done = await self._checkout("reset", commit, stdin=patch)
        if done.exit_code == _CONFLICT:
            return done.text
        _require(done, "check out the repository")
        return None

    async def ignore_new_files(self) -> None:
        _require(await self._checkout("ignore_new_files"), "list what set-up made")

    async def take_patch(self, commit: str) -> bytes:
        return _patch(await self._checkout("patch", commit))

    async def take_patch_with_lock_files(self, commit: str) -> bytes:
        """The patch of the last `reset`, and what set-up has since changed in lock files."""
        return _patch(await self._checkout("patch_with_files", commit, *LOCK_FILES))

    async def remove_files_holding(self, texts: Sequence[str]) -> None:
        stdin = "\n".join(texts).encode()
        done = await self._checkout("remove_files_holding", stdin=stdin, more=self.mounts()[2:4])
        _require(done, "remove the secrets after set-up")

    async def save_set_up(self, archives: Path) -> bool:
        more = [*self.mounts()[2:4], Mount(archives, "/cache", writable=True)]
        return (await self._checkout("save_set_up", more=more)).ok

    async def restore_set_up(self, archives: Path, names: Sequence[str]) -> bool:
        """Unpacks cached set-up archives. `names` are among downloads, modules and installed."""
        more = [*self.mounts()[2:4], Mount(archives, "/cache")]
        return (await self._checkout("restore_set_up", *names, more=more)).ok

    async def _checkout(self, *arguments: str, stdin: bytes = b"", more: Sequence[Mount] = ()) -> Finished:
        mounts = [*self.mounts()[:2], Mount(self.root / "keeper", "/keeper", writable=True), *more]
        job = Job(["bash", "-c", _SCRIPT, "checkout", *arguments], mounts, limits=self.limits)
        return await self._bare_sandbox.run(job, stdin, keep=LARGEST_PATCH_BYTES)


async def remove(*paths: Path) -> None:
    """Follows no link, and is stopped neither by depth nor by folders that were made read-only."""
    if real := [path for path in paths if path.exists() and not path.is_symlink()]:
        script = 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'
        process = await asyncio.create_subprocess_exec(
            "sh", "-c", script, "remove", *real, stderr=asyncio.subprocess.DEVNULL
        )
        await process.wait()


def _make_public(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)


def _patch(done: Finished) -> bytes:
    _require(done, "read the changes")
    if done.cut:
        raise Problem(f"The change is larger than {LARGEST_PATCH_BYTES >> 20} MiB.")
    return done.stdout


def _require(done: Finished, purpose: str) -> None:
    if not done.ok:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise Problem(f"The sandbox could not {purpose}: {done.failure}. {said}".strip())
