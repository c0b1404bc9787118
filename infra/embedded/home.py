"""Locks that let one process at a time use a home or a bot. The kernel releases them after a crash."""

import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from platformdirs import user_state_path

from infra.disk import full_disk
from infra.file_locks import try_lock
from models.failures import Problem


def hold_home(home: Path) -> AbstractContextManager[None]:
    """Create `home`, private to this user, and keep every other holder out until the block ends."""
    return _hold(home / "lock", f"on {home}", "set REPODESK_HOME to another folder")


def hold_bot(api_root: str | None, bot_id: str) -> AbstractContextManager[None]:
    """Locks the bot on this machine. Two installations that poll it would each get some of its messages."""
    name = hashlib.sha256(f"{api_root}/{bot_id}".encode()).hexdigest()[:16]
    return _hold(
        user_state_path("repodesk") / f"bot-{name}.lock", "this bot", "use another TELEGRAM_BOT_TOKEN"
    )


@contextmanager
def _hold(path: Path, what: str, alternative: str) -> Iterator[None]:
    with _open_lock(path) as lock:
        if not try_lock(lock):
            lock.seek(0)
            holder = f"process {pid}" if (pid := lock.read().strip()) else "a process that is just starting"
            raise Problem(
                f"RepoDesk is already running {what}, as {holder}. Stop it first, or {alternative}."
            )
        lock.truncate(0)
        with suppress(OSError):  # on a full disk, the lock holds without the number
            os.write(lock.fileno(), f"{os.getpid()}\n".encode())
        yield


def _open_lock(path: Path) -> TextIO:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path.open("a+")
    except OSError as error:
        raise unusable_home(path.parent, error) from None


def unusable_home(home: Path, error: OSError) -> Problem:
    if error.errno == errno.ENOSPC:
        return full_disk(home)
    return Problem(
        f"RepoDesk cannot keep its data in {home} ({error.strerror}: {error.filename or home}). "
        "Set REPODESK_HOME to a folder that belongs to this user."
    )
