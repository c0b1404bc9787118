"""The generated key's file: one line, or in a rotation the new key above the old. Writes are atomic."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field, SecretStr

from infra.environment import FromEnvironment
from models.failures import Problem


class KeySettings(FromEnvironment):
    repodesk_old_secret_key: SecretStr | None = Field(
        None, description="the key that is being replaced, until `repodesk key rotate` has finished"
    )


class KeyFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "secret.key"
        self.retired = home / "secret.key.retired"

    def create(self) -> None:
        """Generates the key file if it is missing. Of two processes that race, the first one wins."""
        if not self.path.exists():
            with _draft(self.path, [_new_key()]) as draft, contextlib.suppress(FileExistsError):
                self.path.hardlink_to(draft)

    def read(self) -> list[str]:
        try:
            keys = _lines(self.path)
        except OSError as error:
            raise Problem(f"{self.path} cannot be read: {error.strerror}.") from None
        if not keys:
            raise Problem(f"{self.path} is empty. Put the key back, or delete the file to get a new one.")
        return keys

    def write(self, keys: Sequence[str]) -> None:
        _replace(self.path, keys)

    def begin_rotation(self) -> None:
        """Adds a new key, unless an interrupted rotation already has."""
        if len(keys := self.read()) == 1:
            _replace(self.path, [_new_key(), *keys])

    def end_rotation(self) -> None:
        """The old key is set aside, since earlier backups cannot be read without it."""
        new, *old = self.read()
        _replace(self.retired, [*old, *(_lines(self.retired) if self.retired.exists() else [])])
        _replace(self.path, [new])


def _new_key() -> str:
    return secrets.token_urlsafe(32)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def _replace(path: Path, keys: Sequence[str]) -> None:
    with _draft(path, keys) as draft:
        if path.exists() and os.geteuid() == 0:  # sudo must not take the key from the user who serves
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)


@contextlib.contextmanager
def _draft(path: Path, keys: Sequence[str]) -> Iterator[Path]:
    """A private file beside `path`. Whatever is made of it is on the disk before any secret depends on it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".key-", delete=False) as draft:
        print(*keys, sep="\n", file=draft, flush=True)
        os.fsync(draft.fileno())
    try:
        yield Path(draft.name)
    finally:
        Path(draft.name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
