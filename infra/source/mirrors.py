"""Every repository on this host, kept current without stalling a request."""

import asyncio
import hashlib
import re
import shutil
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from infra.disk import free_bytes
from infra.source.git import Cause
from infra.source.mirror import FetchFailed, Mirror, MirrorLimits
from infra.source.refs import resolve, split_ref, step_back
from infra.source.shared_work import SharedWork
from infra.source.snapshot import Snapshot
from infra.source.symbols import Symbols
from infra.source.texts import Texts
from infra.source.tree import Tree
from models.failures import Problem
from models.source import Remote

T = TypeVar("T")

OPEN_SNAPSHOTS = 16
BACKGROUND_FETCHES = 4
_OPEN_FILES = 150_000  # in all open snapshots
_IDLE_SECONDS = 600  # longer than a request takes


class Mirrors:
    """This host's mirrors. A `key` names one repository of one workspace; keys share nothing."""

    def __init__(
        self, folder: Path, *, fresh_for: float = 5, patience: float = 1.5, limits: MirrorLimits | None = None
    ) -> None:
        self._limits = limits or MirrorLimits()
        self._used_at: dict[Path, float] = {}
        self._folder = folder.absolute()
        self._fresh_for = fresh_for
        self._patience = patience
        self._work = SharedWork()
        # Only work that nobody is waiting for queues for these.
        self._fetching = asyncio.Semaphore(BACKGROUND_FETCHES)
        self._indexing = asyncio.Lock()
        self._mirrors: dict[str, Mirror] = {}
        self._asked_at: dict[str, float] = {}
        self._snapshots: OrderedDict[tuple[str, str], Snapshot] = OrderedDict()

    async def head(self, key: str, remote: Remote) -> str:
        """The commit to pin. Once there is a mirror, a slow or unreachable GitHub only makes it older."""
        now = self._used_at[self.mirror(key).folder] = time.time()
        known = self.mirror(key).known_head(remote)
        if known and 0 <= now - known.checked_at < self._fresh_for:
            return known.commit
        update = self._work.start(("head", key, remote), lambda: self._update(key, remote, now))
        if known is None:
            return await asyncio.shield(update)
        # Counted from the first caller, so a hanging fetch does not delay each request in turn.
        await asyncio.wait([update], timeout=self._asked_at.get(key, now) + self._patience - now)
        try:
            return update.result() if update.done() else known.commit
        except Problem as problem:
            if isinstance(problem, FetchFailed) and problem.cause is not Cause.NO_ACCESS:
                return known.commit
            raise

    def refresh(self, key: str, remote: Remote) -> None:
        """Catches up in the background. A fetch already under way may miss the push, so one follows it."""
        now = time.time()
        self._work.start(("refresh", key, now), lambda: self._catch_up(key, remote, now))

    async def snapshot(self, key: str, remote: Remote, commit: str) -> Snapshot:
        if (key, commit) in self._snapshots:
            self._snapshots.move_to_end((key, commit))
            return self._snapshots[key, commit]
        return await self._work.share(("open", key, remote, commit), lambda: self._open(key, remote, commit))

    async def with_repair(self, key: str, read: Callable[[], Awaitable[T]]) -> T:
        """If the read fails unexpectedly, deletes what is damaged in the mirror, and reads once more."""
        try:
            return await read()
        except Problem:
            raise
        except Exception:
            await self._work.share(("repair", key), self.mirror(key).repair)
            self._forget_snapshots(self.mirror(key).folder)  # also if another process deleted the mirror
        return await read()

    def rebuilt_since(self, moment: float) -> bool:
        return any((mirror.rebuilt_at or 0) > moment for mirror in self._mirrors.values())

    async def make_room(self) -> int:
        """Deletes idle mirrors and their indexes, oldest first, while the disk is low. Returns how many."""
        folders = {found.parent for found in self._folder.glob("*-*/git")}
        deleted = 0
        for folder in sorted(folders, key=lambda each: self._used_at.get(each, 0)):
            is_idle = time.time() - self._used_at.get(folder, 0) > _IDLE_SECONDS
            if is_idle and free_bytes(folder) < self._limits.keep_free:
                await Mirror(folder).discard()
                self._forget_snapshots(folder)
                deleted += 1
        return deleted

    async def resolve(self, key: str, remote: Remote, ref: str, head: str) -> str:
        """The commit that a branch, tag, pull request or commit names. The default branch stays at `head`."""
        mirror = self.mirror(key)
        name, steps = split_ref(ref)
        if name in ("", remote.default_branch):
            name = head
        commit = await self._work.share(("resolve", key, remote, name), lambda: resolve(mirror, remote, name))
        return await step_back(mirror, commit, steps)

    def mirror(self, key: str) -> Mirror:
        if key not in self._mirrors:
            self._mirrors[key] = Mirror(self._folder / _folder_name(key), self._limits)
        return self._mirrors[key]

    async def keep_only(self, keys: Iterable[str], as_of: float) -> None:
        """Deletes every other mirror and its indexes, unless it was written to after the time `as_of`."""
        kept = set(map(_folder_name, keys))
        for folder in self._folder.glob("*-*"):
            if folder.name not in kept and folder.stat().st_mtime < as_of:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        for key, commit in list(self._snapshots):
            if not self.mirror(key).folder.exists():
                del self._snapshots[key, commit]

    async def close(self) -> None:
        await self._work.close()

    def _holds_too_many_files(self) -> bool:
        """Two always stay open, since a comparison needs both."""
        files = sum(len(snapshot.tree.entries) for snapshot in self._snapshots.values())
        return len(self._snapshots) > 2 and files > _OPEN_FILES

    def _forget_snapshots(self, folder: Path) -> None:
        for key, commit in list(self._snapshots):
            if self.mirror(key).folder == folder:
                del self._snapshots[key, commit]

    async def _catch_up(self, key: str, remote: Remote, wanted_at: float) -> None:
        async with self._fetching:
            await self._update(key, remote, wanted_at)

    async def _update(self, key: str, remote: Remote, wanted_at: float) -> str:
        self._asked_at.setdefault(key, wanted_at)
        try:
            commit = await self.mirror(key).update_head(remote, wanted_at)
        finally:
            self._asked_at.pop(key, None)
        self._work.start(("prepare", key, commit), lambda: self._prepare(key, remote, commit))
        return commit

    async def _prepare(self, key: str, remote: Remote, commit: str) -> None:
        async def index() -> None:
            snapshot = await self.snapshot(key, remote, commit)
            await snapshot.texts.load()
            await snapshot.symbols.build()

        async with self._indexing:
            if free_bytes(self._folder) >= self._limits.keep_free:
                await self.with_repair(key, index)

    async def _open(self, key: str, remote: Remote, commit: str) -> Snapshot:
        mirror = self.mirror(key)

        async def load_tree() -> Tree:
            await mirror.require(remote, commit)
            return await Tree.load(mirror.git_dir, commit)

        tree = await self.with_repair(key, load_tree)
        texts, symbols = Texts(tree, mirror.folder, self._work), Symbols(tree, mirror.folder, self._work)
        snapshot = self._snapshots[key, commit] = Snapshot(tree, texts, symbols)
        while len(self._snapshots) > OPEN_SNAPSHOTS or self._holds_too_many_files():
            self._snapshots.popitem(last=False)
        return snapshot


def _folder_name(key: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", key)[-60:].strip("-")
    return f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
