"""Scheduled backups. An old one is deleted only after the new one has been read back."""

import asyncio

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


async def back_up_if_due(desk: Desk) -> None:
    settings = desk.configured(BackupSettings)
    series, every = (
        BackupSeries(settings.folder(desk.settings), SCHEDULED),
        settings.interval_seconds(desk.settings),
    )
    try:
        if every and series.is_due(every):
            await _back_up(desk, series, every, settings.backup_keep)
    except (Problem, OSError) as error:
        log.error("backup_failed", error=error)
        why = f"{series.folder} cannot be written: {error.strerror}." if isinstance(error, OSError) else error
        async with desk.db.transaction() as tx:
            await report(desk, tx, ConditionKind.OLD_BACKUP, detail=f"The last attempt failed. {why}")
        return
    if may_be_open(desk, ConditionKind.OLD_BACKUP):
        async with desk.db.transaction() as tx:
            await clear(tx, ConditionKind.OLD_BACKUP)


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
