"""One process at a time holds a home. The kernel keeps the lock, so no crash can leave a stale one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from models.failures import Problem


@contextmanager
def hold_home(home: Path) -> Iterator[None]:
    """Create `home`, private to this user, and keep every other holder out until the block ends."""
    with _open_lock(home) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            holder = f"process {pid}" if (pid := lock.read().strip()) else "a process that is just starting"
            raise Problem(
                f"RepoDesk is already running on {home}, as {holder}. "
                "Stop it first, or set REPODESK_HOME to another folder."
            ) from None
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def _open_lock(home: Path) -> TextIO:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return (home / "lock").open("a+")
    except OSError as error:
        raise unusable_home(home, error) from None


def unusable_home(home: Path, error: OSError) -> Problem:
    return Problem(
        f"RepoDesk cannot keep its data in {home} ({error.strerror}: {error.filename or home}). "
        "Set REPODESK_HOME to a folder that belongs to this user."
    )
