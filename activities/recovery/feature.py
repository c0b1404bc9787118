"""The periodic tasks of recovery. Every worker host looks after its own disk."""

from activities.feature import Feature, PeriodicTask
from activities.recovery import backups, clock, disk, temporal
from infra.backup.schedule import BackupSettings
from models.jobs import Queue

FEATURE = Feature(
    settings=[BackupSettings],
    chores=[
        *(PeriodicTask(disk.check_disk, every=5, queue=queue) for queue in Queue),
        PeriodicTask(temporal.watch_embedded_temporal, every=5),
        PeriodicTask(backups.back_up_if_due, every=60),
        PeriodicTask(backups.check_backup_age, every=60),
        PeriodicTask(clock.recover_from_clock_jump, every=10),
    ],
)
