"""The folder of automatic backups: when the next one is due, and which old ones are deleted."""

import time
from pathlib import Path

from pydantic import Field

from infra.environment import FromEnvironment
from infra.settings import Place, StorageSettings
from models.rows import now

SCHEDULED, BEFORE_UPGRADE = "scheduled", "before-upgrade"
_EMBEDDED_EVERY_HOURS = 24
_ABANDONED_SECONDS = 86_400


class BackupSettings(FromEnvironment):
    backup_every_hours: float | None = Field(
        None, ge=0, description="a number of hours, or 0 for never; unset means 24, or 0 with DATABASE_URL"
    )
    backup_keep: int = Field(7, ge=1, description="how many scheduled backups to keep, at least 1")
    backup_folder: Place | None = Field(
        None, description="a folder for scheduled backups; unset means `backups` in REPODESK_HOME"
    )

    def interval_seconds(self, storage: StorageSettings) -> float:
        """0 if they are off. Whoever runs their own PostgreSQL has their own way to back it up."""
        usual = 0 if storage.database_url else _EMBEDDED_EVERY_HOURS
        return 3600 * (usual if self.backup_every_hours is None else self.backup_every_hours)

    def folder(self, storage: StorageSettings) -> Path:
        return self.backup_folder or storage.repodesk_home / "backups"


class BackupSeries:
    """The files of one kind in a folder. Others, such as backups made by hand, are left alone."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder, self._kind = folder, kind

    def new_path(self) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder / f"{self._kind}-{now():%Y%m%d-%H%M%S}.zip"

    def newest_first(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self._kind}-????????-??????.zip"), key=_age)

    def newest_age(self) -> float | None:
        """In seconds."""
        return next(map(_age, self.newest_first()), None)

    def is_due(self, every_seconds: float) -> bool:
        return all(_age(path) >= every_seconds for path in self.newest_first())

    def rotate(self, keep: int) -> None:
        drafts = [path for path in self.folder.glob(".backup-*") if _age(path) > _ABANDONED_SECONDS]
        for path in (*self.newest_first()[keep:], *drafts):
            path.unlink(missing_ok=True)


def _age(path: Path) -> float:
    """A backup's age in seconds. A date in the future, from a wrong clock, counts as that far in the past."""
    return abs(time.time() - path.stat().st_mtime)
