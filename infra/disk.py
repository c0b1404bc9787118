"""Free space on the disk that holds RepoDesk's data, and what is said when there is too little."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from models.failures import Problem

MB = 10**6
FULL = 2 * MB  # with less, a server's next write fails
NEEDED_TO_START = 20 * MB  # PostgreSQL writes its log in files of 16 MB
_NEEDED_TO_SET_UP = 100 * MB


class LowDisk(Problem):
    def __init__(self, refused: str) -> None:
        super().__init__(
            f"The disk of RepoDesk's server is nearly full, so {refused}. "
            "Try again once its operator has made room."
        )


def free_bytes(path: Path) -> int:
    """Free bytes on the disk of this path, which need not exist. 0 if the disk has run out of inodes."""
    disk = os.statvfs(next(folder for folder in (path, *path.parents) if folder.exists()))
    return 0 if disk.f_files and not disk.f_favail else disk.f_bavail * disk.f_frsize


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total


def full_disk(home: Path) -> Problem:
    return Problem(
        f"The disk that holds {home} is full: {free_bytes(home) / MB:.0f} MB are free. "
        f"Free at least {_NEEDED_TO_SET_UP // MB} MB, then try again."
    )


@contextlib.contextmanager
def explaining_full_disk(home: Path) -> Iterator[None]:
    """Reports a failure in the block as a full disk, if it is one. A server's own errors rarely say so."""
    try:
        yield
    except (Problem, OSError, ExceptionGroup):
        if free_bytes(home) < _NEEDED_TO_SET_UP:
            raise full_disk(home) from None
        raise
