"""The embedded Temporal's watchdog. It restarts a server that is running but does no work."""

import asyncio
import time
from datetime import timedelta

from activities.conditions.reports import report
from activities.desk import Desk
from infra.disk import NEEDED_TO_START, free_bytes
from infra.embedded.temporal import TemporalFile, restart_temporal
from infra.logs import log
from infra.probe import ProbeResult, probe
from models.conditions import ConditionKind
from models.jobs import Queue
from models.rows import now

_PROBE_SECONDS = 60  # between probes, while they succeed
_FAILURES_BEFORE_RESTART = 4
_DAMAGE_SHOWN_FOR = timedelta(days=7)


class _Watchdog:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._home = desk.settings.repodesk_home
        self._file = TemporalFile(self._home)
        self._next_probe = time.monotonic() + _PROBE_SECONDS
        self._failures = 0

    async def check(self) -> None:
        if time.monotonic() >= self._next_probe and free_bytes(self._home) >= NEEDED_TO_START:
            await self._probe()
        if self._file.unreported.exists():
            async with self._desk.db.transaction() as tx:
                await report(self._desk, tx, ConditionKind.TEMPORAL_REBUILT, until=now() + _DAMAGE_SHOWN_FOR)
            self._file.unreported.unlink()

    async def _probe(self) -> None:
        jobs = self._desk.jobs
        if (result := await probe(jobs.client, jobs.task_queue(Queue.CHAT))) is ProbeResult.COMPLETED:
            self._failures, self._next_probe = 0, time.monotonic() + _PROBE_SECONDS
            return
        self._failures += 1
        if self._failures % _FAILURES_BEFORE_RESTART and not await asyncio.to_thread(self._file.is_damaged):
            return
        # A busy worker also fails a probe, but only Temporal itself can go on refusing one after a restart.
        if self._failures > _FAILURES_BEFORE_RESTART and result is ProbeResult.REFUSED:
            self._file.mark_damaged()
        log.error("temporal_restarted", failures=self._failures)
        await restart_temporal(self._home)


async def watch_embedded_temporal(desk: Desk) -> None:
    if desk.settings.temporal_address is None:
        await desk.shared(_Watchdog).check()
