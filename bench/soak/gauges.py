"""Memory, connections and open files over time, of the processes that live through the whole run."""

import asyncio
import contextlib
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator

import psutil

from bench.soak.cluster import Cluster

_EVERY_SECONDS = 2
_SPANS = 5
_LONG_ENOUGH_SECONDS = 300  # for caches and pools to have filled by the second span
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'repodesk'"
# Growth from the second span to the last that still counts as flat: a tenth, or this much.
_SLACK = {"MB": 10, "files": 20, "connections": 20}


class Gauges:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._readings: defaultdict[str, list[float]] = defaultdict(list)
        self._began = time.monotonic()
        self._seconds = 0.0

    async def watch(self) -> None:
        cluster = self._cluster
        while True:
            for replica in (cluster.apis[0], cluster.workers[0]):
                if replica.process:
                    self._read(replica.command, replica.process.pid)
            ((connections,),) = await cluster.sql(_CONNECTIONS)
            self._readings["PostgreSQL, connections"].append(connections)
            self._seconds = time.monotonic() - self._began
            await asyncio.sleep(_EVERY_SECONDS)

    @property
    def spans(self) -> dict[str, list[float]]:
        """Each gauge's median in each fifth of the run."""
        return {name: list(_medians(values)) for name, values in self._readings.items()}

    @property
    def rising(self) -> list[str] | None:
        """None if the run was too short to tell."""
        if self._seconds < _LONG_ENOUGH_SECONDS:
            return None
        return [
            name
            for name, (_, warm, *_, last) in self.spans.items()
            if last - warm > max(warm / 10, _SLACK[name.split()[-1]])
        ]

    def _read(self, name: str, pid: int) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            self._readings[f"{name}, resident MB"].append(process.memory_info().rss / 1e6)
            self._readings[f"{name}, open files"].append(process.num_fds())


def _medians(values: list[float]) -> Iterator[float]:
    for span in range(_SPANS):
        if part := values[len(values) * span // _SPANS : len(values) * (span + 1) // _SPANS]:
            yield statistics.median(part)
