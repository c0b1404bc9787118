"""A task's work folder. RepoDesk never opens a file in it: all that leaves it is an untrusted patch."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from uuid import UUID

from infra.sandbox.jobs import HOME, Door, Finished, Job, Limits, Mount
from infra.sandbox.origin import Origin
from infra.sandbox.sandbox import Sandbox
from models.coding.patch import LARGEST_PATCH_BYTES
from models.failures import Problem

WORK = "/work"
_CONFLICT = 3
_SCRIPT = (Path(__file__).parent / "checkout.sh").read_text()


class WorkFolder:
    def __init__(self, root: Path, sandbox: Sandbox, limits: Limits) -> None:
        self.root, self.sandbox, self.limits = root, sandbox, limits
        self.origin = Origin(root / "origin.git")
        self.session = root / "session"

    def mounts(self, *, writable: bool = True) -> list[Mount]:
        """What repository code sees. Its home holds the packages that set-up installed."""
        return [
            Mount(self.origin.path, "/origin"),
            Mount(self.root / "work", WORK, writable),
            Mount(self.root / "home", HOME, writable=True),
            Mount(self.root / "tmp", "/tmp", writable=True),
        ]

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
        done = await self._checkout("patch", commit)
        _require(done, "read the changes")
        if done.cut:
            raise Problem(f"The change is larger than {LARGEST_PATCH_BYTES >> 20} MiB.")
        return done.stdout

    async def _checkout(self, *arguments: str, stdin: bytes = b"") -> Finished:
        mounts = [*self.mounts()[:2], Mount(self.root / "keeper", "/keeper", writable=True)]
        job = Job(["bash", "-c", _SCRIPT, "checkout", *arguments], mounts, limits=self.limits)
        return await self.sandbox.run(job, stdin, keep=LARGEST_PATCH_BYTES)


async def remove(*paths: Path) -> None:
    """Follows no link, and is stopped neither by depth nor by folders that were made read-only."""
    if real := [path for path in paths if path.exists() and not path.is_symlink()]:
        script = 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'
        process = await asyncio.create_subprocess_exec(
            "sh", "-c", script, "remove", *real, stderr=asyncio.subprocess.DEVNULL
        )
        await process.wait()


def _require(done: Finished, purpose: str) -> None:
    if not done.ok:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise Problem(f"The sandbox could not {purpose}: {done.failure}. {said}".strip())
