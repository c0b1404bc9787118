"""One repository's bare mirror, with one writer at a time.

Git never drops a commit from it. As a whole it is a cache, which is deleted if it is damaged or too large.
"""

import asyncio
import os
import re
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from infra.disk import MB, LowDisk, folder_bytes, free_bytes
from infra.interruptions import unless
from infra.logs import log
from infra.source.git import Cause, GitFailed, git
from infra.source.locks import locked
from infra.sqlite_files import is_damaged
from models.failures import Problem
from models.source import Remote

FETCH_SECONDS = 1800
COMMIT = re.compile(r"[0-9a-f]{40}")
KEEP_EVERYTHING = {"gc.pruneExpire": "never", "gc.cruftPacks": "true"}
EXPLANATIONS = {
    Cause.NO_ACCESS: "GitHub refused to serve the repository. Check that it still exists, and that the "
    "token or App may read its contents.",
    Cause.MOVED: "The repository has moved. Connect it again under its new name.",
    Cause.CERTIFICATE: "GitHub's certificate is not trusted here. Set SSL_CERT_FILE to its authority's.",
    Cause.UNREACHABLE: "GitHub could not be reached to fetch the repository. Try again shortly.",
    Cause.TIMEOUT: "Fetching the repository took too long. Try again shortly.",
    Cause.DISK_FULL: "The disk where RepoDesk keeps repositories is full. Its operator has to make room.",
}


# By default git does not flush loose objects or refs, which a power cut then leaves empty.
_DURABLE = {"core.fsync": "objects,reference,pack-metadata"}
_LITTLE_MEMORY = {
    "pack.threads": "1",
    "pack.windowMemory": "32m",
    "core.deltaBaseCacheLimit": "32m",
    "core.bigFileThreshold": "16m",
    "core.packedGitWindowSize": "16m",
    "core.packedGitLimit": "64m",
}
# What fsck says of objects that are whole but odd, as in many old repositories.
_NO_DAMAGE = re.compile(r"(error|warning) in (commit|tree|blob|tag) |notice: ")
_CHECK_PAUSE_FACTOR = 20  # a tool that keeps failing for another reason must not keep fsck running
_TOO_LARGE_SECONDS = 3600  # before a repository that was too large is downloaded again


@dataclass(frozen=True)
class MirrorLimits:
    """In bytes."""

    largest: int = 5000 * MB
    keep_free: int = 0


class TooLarge(Problem):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The repository, with its history, is larger than the limit of {limit // MB:,} MB. "
            "RepoDesk's operator can raise MIRROR_MAX_MB."
        )


class FetchFailed(Problem):
    def __init__(self, cause: Cause) -> None:
        super().__init__(EXPLANATIONS.get(cause, "Git could not fetch the repository. Try again shortly."))
        self.cause = cause


@dataclass(frozen=True)
class Head:
    commit: str
    checked_at: float


class Mirror:
    def __init__(self, folder: Path, limits: MirrorLimits | None = None) -> None:
        self.folder = folder
        self.rebuilt_at: float | None = None  # when this process last found it damaged
        self._limits = limits or MirrorLimits()
        self._next_check = self._too_large_until = 0.0
        self.git_dir = folder / "git"
        self._head = folder / "head"
        self._turn = asyncio.Lock()

    def known_head(self, remote: Remote) -> Head | None:
        """What any process last saw at the tip of the default branch. It costs no git process."""
        try:
            commit, checked_at, branch = self._head.read_text("utf-8").split(" ", 2)
        except (FileNotFoundError, ValueError):
            return None
        return Head(commit, float(checked_at)) if branch == remote.default_branch else None

    async def update_head(self, remote: Remote, wanted_at: float) -> str:
        """The tip of the default branch, as it was at `wanted_at` or later."""
        async with self._writing() as lock:
            started = time.time()
            if (head := self.known_head(remote)) and wanted_at <= head.checked_at <= started:
                return head.commit
            commit = await self._fetch_default_branch(remote, lock)
            draft = self._head.with_suffix(".new")
            draft.write_text(f"{commit} {started} {remote.default_branch}", "utf-8")
            draft.replace(self._head)
            return commit

    async def require(self, remote: Remote, commit: str) -> None:
        """Fetches the commit unless all of it is here."""
        if not COMMIT.fullmatch(commit):
            raise Problem("A commit is named by its 40 hexadecimal digits.")
        if await self._has(commit):
            return
        async with self._writing() as lock:
            if not await self._has(commit) and not await self._fetch(
                remote, lock, f"{commit}:refs/pinned/{commit}"
            ):
                raise Problem(f"The repository has no commit {commit[:12]}. It may have been rewritten.")

    async def fetch(self, remote: Remote, *refspecs: str) -> bool:
        """False if the remote lacks one of the refs."""
        async with self._writing() as lock:
            return await self._fetch(remote, lock, *refspecs)

    async def repair(self) -> None:
        """Deletes whatever is damaged, so that the next use builds it again."""
        if self.git_dir.exists():
            async with self._writing() as lock:
                await self._repair(lock)

    async def discard(self) -> None:
        async with self._turn, locked(self.folder / "git.lock"):
            await asyncio.to_thread(self._delete_all)

    async def advertised(self, remote: Remote) -> list[str]:
        """The full names of the remote's branches and tags."""
        try:
            listed = await git("ls-remote", "--heads", "--tags", "--refs", "origin", remote=remote)
        except GitFailed as failure:
            raise FetchFailed(failure.cause) from None
        return [line.partition("\t")[2] for line in listed.text.split("\n") if line]

    async def commit_of(self, revision: str) -> str | None:
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = await git(*arguments, git_dir=self.git_dir, check=False)
        return found.text if COMMIT.fullmatch(found.text) else None

    async def _has(self, commit: str) -> bool:
        # A killed fetch can leave a commit without its files, so this is git's own test of completeness.
        arguments = ("rev-list", "--quiet", "--objects", f"{commit}^{{commit}}", "--not", "--all")
        return not (await git(*arguments, git_dir=self.git_dir, check=False)).code

    async def _fetch_default_branch(self, remote: Remote, lock: int) -> str:
        ref = f"refs/heads/{remote.default_branch}"
        try:
            fetched = await self._fetch(remote, lock, f"+{ref}:refs/default")
        except FetchFailed as failure:
            if failure.cause is Cause.NO_ACCESS:
                self._head.unlink(missing_ok=True)
            raise
        if fetched and (commit := await self.commit_of("refs/default")):
            return commit
        if not await self.advertised(remote):
            raise Problem("The repository is empty: nothing has been pushed to it yet.")
        # The default branch was renamed since the repository was connected.
        renamed = await self._fetch(remote, lock, "+HEAD:refs/default")
        if renamed and (commit := await self.commit_of("refs/default")):
            return commit
        raise Problem(f"The repository has no branch {remote.default_branch}. Check its default branch.")

    async def _fetch(self, remote: Remote, lock: int, *refspecs: str) -> bool:
        try:
            return await self._fetch_within_limits(remote, lock, refspecs)
        except FetchFailed as failure:
            if failure.cause is not Cause.FAILED or not await self._repair(lock):
                raise
        return await self._fetch_within_limits(remote, lock, refspecs)

    async def _fetch_within_limits(self, remote: Remote, lock: int, refspecs: tuple[str, ...]) -> bool:
        if time.monotonic() < self._too_large_until:
            raise TooLarge(self._limits.largest)
        if not self.git_dir.exists():
            await self._create(lock)
        if free_bytes(self.folder) < self._limits.keep_free and not await self._size():
            raise LowDisk("no new repository is fetched")
        fetching = git(
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", *refspecs),
            git_dir=self.git_dir,
            remote=remote,
            config=KEEP_EVERYTHING | _DURABLE | _LITTLE_MEMORY,
            timeout=FETCH_SECONDS,
            holding=lock,
        )
        try:
            await unless(self._watch_limits(), fetching)
            if await self._size() > self._limits.largest:
                raise TooLarge(self._limits.largest)
        except TooLarge:
            self._too_large_until = time.monotonic() + _TOO_LARGE_SECONDS
            await asyncio.to_thread(self._delete_all)
            raise
        except GitFailed as failure:
            if failure.cause is Cause.NO_SUCH_REF:
                return False
            raise FetchFailed(failure.cause) from None
        finally:
            await asyncio.to_thread(self._clear_debris)  # half a download must not keep the disk full
        return True

    async def _watch_limits(self) -> NoReturn:
        while True:
            await asyncio.sleep(0.5)
            if await self._size() > self._limits.largest:
                raise TooLarge(self._limits.largest)
            if free_bytes(self.folder) < self._limits.keep_free / 2:
                raise FetchFailed(Cause.DISK_FULL)

    async def _size(self) -> int:
        return await asyncio.to_thread(folder_bytes, self.git_dir / "objects")

    async def _repair(self, lock: int) -> bool:
        if (began := time.monotonic()) < self._next_check:
            return False
        if await self._has_damaged_objects(lock):
            await asyncio.to_thread(self._delete_all)
        elif not await asyncio.to_thread(self._delete_damaged_indexes):
            self._next_check = began + _CHECK_PAUSE_FACTOR * (time.monotonic() - began)
            return False
        self.rebuilt_at = time.time()
        log.warning("mirror_rebuilt", file=self.folder.name)
        return True

    async def _has_damaged_objects(self, lock: int) -> bool:
        found = await git(
            *("fsck", "--no-dangling", "--no-progress"),
            git_dir=self.git_dir,
            config=_LITTLE_MEMORY,
            check=False,
            timeout=FETCH_SECONDS,
            holding=lock,
        )
        lines = [*found.text.splitlines(), *found.stderr.splitlines()[:100]]
        return found.code != 0 and not all(map(_NO_DAMAGE.match, lines))

    def _delete_damaged_indexes(self) -> bool:
        damaged = [index for index in self.folder.glob("*.sqlite") if is_damaged(index)]
        for index in damaged:
            for file in self.folder.glob(f"{index.name}*"):
                file.unlink(missing_ok=True)
        return bool(damaged)

    def _delete_all(self) -> None:
        """The locks stay, since others may be waiting for them."""
        self._head.unlink(missing_ok=True)
        shutil.rmtree(self.git_dir, ignore_errors=True)
        for file in self.folder.glob("*.sqlite*"):
            file.unlink(missing_ok=True)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[int]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with self._turn, locked(self.folder / "git.lock") as lock:
            await asyncio.to_thread(self._clear_debris)
            yield lock

    async def _create(self, lock: int) -> None:
        draft = self.folder / "git.new"
        shutil.rmtree(draft, ignore_errors=True)
        await git("init", "--quiet", "--bare", draft, holding=lock)
        draft.rename(self.git_dir)

    def _clear_debris(self) -> None:
        """Deletes git's temporary files. Every writing git holds our lock, so these are a dead one's."""
        for folder, folders, names in os.walk(self.git_dir):
            if folder == str(self.git_dir / "objects"):
                folders[:] = ["pack", "info"]
            for name in names:
                in_pack = folder == str(self.git_dir / "objects/pack")
                half_written = in_pack and (name.startswith(("tmp_", ".tmp-")) or name.endswith(".keep"))
                if half_written or name.endswith(".lock"):
                    Path(folder, name).unlink(missing_ok=True)
