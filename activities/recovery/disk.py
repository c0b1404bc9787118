"""Watches this host's disk. When it is low, caches are deleted and the operator is told."""

import socket
import time
from datetime import timedelta

from activities.conditions.reports import clear, may_be_open, report
from activities.desk import Desk
from infra.disk import MB, free_bytes
from infra.logs import log
from models.conditions import ConditionKind
from models.rows import now

_MARGIN = 1.1  # so that free space that hovers at the threshold sends no stream of alerts
_DAMAGE_SHOWN_FOR = timedelta(days=7)


class _Findings:
    """What has yet to be stored. A full disk can keep PostgreSQL from storing anything until it is over."""

    def __init__(self, _: Desk) -> None:
        self.low_at: int | None = None  # the bytes that were free
        self.mirrors_checked_at = 0.0


async def check_disk(desk: Desk) -> None:
    findings, host = desk.shared(_Findings), socket.gethostname()
    await _check_space(desk, findings, host)
    checked_at = time.time()
    if desk.mirrors.rebuilt_since(findings.mirrors_checked_at):
        async with desk.db.transaction() as tx:
            await report(
                desk, tx, ConditionKind.MIRROR_REBUILT, host, name=host, until=now() + _DAMAGE_SHOWN_FOR
            )
    findings.mirrors_checked_at = checked_at


async def _check_space(desk: Desk, findings: _Findings, host: str) -> None:
    home, least = desk.settings.repodesk_home, desk.settings.min_free_disk
    if (free := free_bytes(home)) < least:
        findings.low_at = free
        if deleted := await desk.mirrors.make_room():
            log.warning("caches_dropped", mirrors=deleted)
    if findings.low_at is not None:
        detail = f"{findings.low_at // MB:,} MB were free. Clones and tasks need {least // MB:,} MB."
        async with desk.db.transaction() as tx:
            await report(desk, tx, ConditionKind.DISK, host, name=host, detail=detail)
        findings.low_at = None
    elif free >= least * _MARGIN and may_be_open(desk, ConditionKind.DISK, host):
        async with desk.db.transaction() as tx:
            await clear(tx, ConditionKind.DISK, host)
