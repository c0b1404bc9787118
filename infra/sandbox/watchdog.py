"""Notices when a sandbox as a whole passes a limit. The kernel's own limits count one process or file."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from infra.sandbox.jobs import MIB, NICENESS, Job, Limit

_PAUSE = 0.5
# PostgreSQL may share the disk, and `du` sees neither deleted open files nor unreadable folders.
_KEEP_FREE = 512 * MIB


async def first_limit_passed(pid: int, job: Job) -> Limit:
    folders = [mount.source for mount in job.mounts if mount.writable]
    watches = [
        asyncio.create_task(asyncio.sleep(job.limits.seconds, Limit.TIME)),
        asyncio.create_task(_watch_memory(pid, job.limits.memory_bytes)),
        asyncio.create_task(_watch_disk(folders, job.limits.disk_bytes)),
    ]
    try:
        return await next(asyncio.as_completed(watches))
    finally:
        for watch in watches:
            watch.cancel()


async def _watch_memory(pid: int, limit: int) -> Limit:
    while True:
        await asyncio.sleep(_PAUSE)
        if await asyncio.to_thread(_look_at_processes, pid, limit):
            return Limit.MEMORY


def _look_at_processes(pid: int, limit: int) -> bool:
    try:
        tree = psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return False
    _lower_sessions(tree)
    return _holds_more_than(tree, limit)


def _lower_sessions(tree: Sequence[psutil.Process]) -> None:
    """Lowers the CPU priority of each process's session (its autogroup).

    Some kernels share the CPU among sessions and ignore `nice`, and Codex starts a session for each command.
    """
    for process in tree:
        group = Path(f"/proc/{process.pid}/autogroup")
        with contextlib.suppress(OSError):
            if group.read_text().endswith(" nice 0\n"):
                group.write_text(str(NICENESS))


def _holds_more_than(tree: Sequence[psutil.Process], limit: int) -> bool:
    def total(size: Callable[[psutil.Process], int]) -> int:
        found = 0
        for process in tree:
            with contextlib.suppress(psutil.Error):
                found += size(process)
        return found

    # Resident size is quick to read but counts shared pages once for each process.
    return total(lambda p: p.memory_info().rss) > limit and total(lambda p: p.memory_full_info().pss) > limit


async def _watch_disk(folders: Sequence[Path], limit: int) -> Limit:
    pause = 2 * _PAUSE
    while True:
        await asyncio.sleep(pause)
        began = time.monotonic()
        if folders and (shutil.disk_usage(folders[0]).free < _KEEP_FREE or await _used(folders) > limit):
            return Limit.DISK
        pause = max(2 * _PAUSE, 10 * (time.monotonic() - began))


async def _used(folders: Sequence[Path]) -> int:
    du = await asyncio.create_subprocess_exec(
        "du", "-sck", "--", *folders, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL
    )
    report, _ = await du.communicate()
    return int(report.splitlines()[-1].split()[0]) * 1024
