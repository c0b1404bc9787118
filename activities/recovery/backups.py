"""Scheduled backups. An old one is deleted only after the new one has been read back."""

import asyncio
from datetime import timedelta

from activities.conditions.reports import clear, may_be_open, report
from activities.desk import Desk
from infra.backup.archive import check_archive
from infra.backup.schedule import SCHEDULED, BackupSeries, BackupSettings
from infra.backup.tables import write_backup
from infra.disk import NEEDED_TO_START, free_bytes
from infra.logs import log
from infra.source.locks import locked
from models.conditions import ConditionKind
from models.failures import Problem
from models.github.pull_status import age
from models.rows import now

_TIME_TO_FINISH = 3600  # seconds after it fell due; by then an attempt that has not failed must be stuck


class _LastAttempt:
    def __init__(self, _: Desk) -> None:
        self.failure = ""


async def back_up_if_due(desk: Desk) -> None:
    (series, every), last = _schedule(desk), desk.shared(_LastAttempt)
    try:
        if every and series.is_due(every):
            await _back_up(desk, series, every, desk.configured(BackupSettings).backup_keep)
        last.failure = ""
    except Exception as error:
        log.error("backup_failed", error=error)
        last.failure = f"The last attempt failed. {_why(error, series)}"
    await check_backup_age(desk)


async def check_backup_age(desk: Desk) -> None:
    """A periodic task of its own, since an attempt can hang."""
    (series, every), failure = _schedule(desk), desk.shared(_LastAttempt).failure
    seconds = series.newest_age()
    if not (every and series.is_due(every)):
        if may_be_open(desk, ConditionKind.OLD_BACKUP):
            async with desk.db.transaction() as tx:
                await clear(tx, ConditionKind.OLD_BACKUP)
    elif failure or (seconds and seconds > every + _TIME_TO_FINISH):
        newest = f"The newest is {age(now() - timedelta(seconds=seconds), now())} old." if seconds else ""
        async with desk.db.transaction() as tx:
            await report(desk, tx, ConditionKind.OLD_BACKUP, detail=f"{newest} {failure}".strip())


def _schedule(desk: Desk) -> tuple[BackupSeries, float]:
    settings = desk.configured(BackupSettings)
    return BackupSeries(settings.folder(desk.settings), SCHEDULED), settings.interval_seconds(desk.settings)


def _why(error: Exception, series: BackupSeries) -> str:
    if isinstance(error, OSError):
        return f"{series.folder} cannot be written: {error.strerror}."
    return str(error) if isinstance(error, Problem) else "The log says where."


async def _back_up(desk: Desk, series: BackupSeries, every: float, keep: int) -> None:
    path = series.new_path()
    async with locked(series.folder / ".lock"):
        if not series.is_due(every):  # another worker has just made it
            return
        last_size = next((earlier.stat().st_size for earlier in series.newest_first()), 0)
        if free_bytes(series.folder) < 2 * last_size + NEEDED_TO_START:
            raise Problem(f"The disk that holds {series.folder} has too little room.")
        manifest = await write_backup(desk.db, path)
        try:
            await asyncio.to_thread(check_archive, path)
        except Problem:
            path.unlink()
            raise
        series.rotate(keep)
    log.info("backed_up", file=path.name, rows=manifest.rows)
