"""A repository's last set-up on this machine, so that the next task need not repeat it.

A task only ever gets a copy. The caller saves only a set-up of the default branch, before Codex has run.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infra.sandbox.folder import WorkFolder, remove
from infra.source.locks import locked

_REUSE_SECONDS = 86_400  # after that, a dependency with no lock file is resolved anew
_KEEP_SECONDS = 7 * 86_400
_RETRY_SECONDS = 3600  # until then, a project that could not be set up is not tried again
_FAILURES = "failures.json"


@dataclass(frozen=True)
class Restored:
    failures: Mapping[str, str]  # the report on each project that could not be set up, by its folder
    is_retry_due: bool


class SetUpCache:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._entry = root / "entry"

    async def restore(self, folder: WorkFolder, key: str, *archives: str) -> Restored | None:
        """Unpacks these archives if they were saved under `key`, or under any key if that is empty."""
        if not self._entry.exists():
            return None
        async with locked(self.root / "lock"):
            stamp, failures = self._entry / key, self._entry / _FAILURES
            if not (stamp.exists() and failures.exists()) or (key and _age(stamp) > _REUSE_SECONDS):
                return None
            if await folder.restore_set_up(self._entry / "archives", archives):
                return Restored(json.loads(failures.read_text()), _age(failures) > _RETRY_SECONDS)
            await remove(self._entry)
            return None

    async def save(self, folder: WorkFolder, key: str, failures: Mapping[str, str]) -> None:
        """A set-up that cannot be saved only makes the next one slower."""
        staging = folder.root / "cache"
        if await folder.save_set_up(staging / "archives"):
            (staging / key).touch()
            (staging / _FAILURES).write_text(json.dumps(failures))
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            async with locked(self.root / "lock"):
                await remove(self._entry)
                staging.rename(self._entry)
        await remove(staging)

    async def save_failures(self, key: str, failures: Mapping[str, str]) -> None:
        """For projects that were tried again, and still cannot be set up."""
        async with locked(self.root / "lock"):
            if (self._entry / key).exists():
                (self._entry / _FAILURES).write_text(json.dumps(failures))

    async def remove_if_old(self, *, unwanted: bool) -> None:
        if self._entry.exists() and (unwanted or _age(self._entry) > _KEEP_SECONDS):
            async with locked(self.root / "lock"):
                await remove(self._entry)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
