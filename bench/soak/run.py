"""One soak: requests arrive at a steady rate while faults strike, all goes quiet, and the judging begins."""

import asyncio
import contextlib
import random
import time
from dataclasses import dataclass
from pathlib import Path

from bench.soak import judge, mix, spending
from bench.soak.cluster import Cluster, open_cluster
from bench.soak.gauges import Gauges
from bench.soak.mishaps import Mishaps
from bench.soak.report import Report
from bench.soak.requests import Request
from bench.soak.silences import longest_silences
from bench.soak.strikes import deal, schedule
from bench.soak.witness import Witness
from tests.install import MEMBERS, eventually

_MOST_OPEN = 100  # on a slower machine, people wait before they ask
_IN_GROUP = 0.05
_FIRST_TOPIC = 1_000_000  # above every message's id
_QUIET_SECONDS = 120
_OPEN = """
    SELECT 'run in topic ' || topic_id FROM runs WHERE ended_at IS NULL
    UNION ALL SELECT 'message in topic ' || topic_id FROM deliveries WHERE state = 'pending'
    UNION ALL SELECT 'approval in topic ' || topic_id FROM approvals WHERE state = 'approved'
    UNION ALL SELECT 'reminder in topic ' || topic_id FROM occurrences WHERE ended_at IS NULL
    UNION ALL SELECT 'charge ' || id FROM charges WHERE state = 'reserved'
    UNION ALL SELECT 'update ' || update_id FROM updates WHERE state = 'deferred'
"""


@dataclass(frozen=True)
class Plan:
    """The seed fixes the requests and the faults. What each fault catches depends on timing."""

    count: int = 5000
    seed: int = 1
    rate: float = 4  # what five processes and their servers can take on 2 cores, with room to recover
    apart: int = 160


async def soak(folder: Path, plan: Plan) -> Report:
    async with open_cluster(folder) as cluster:
        run = Soak(cluster, plan)
        await run.play()
        return await run.report()


class Soak:
    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self._cluster, self._plan = cluster, plan
        self._chance = random.Random(plan.seed)
        self._strikes = schedule(plan.count, plan.apart, self._chance)
        self._mishaps = Mishaps(cluster, self._chance)
        self._witness = Witness(cluster.install)
        self._gauges = Gauges(cluster)
        self._requests: list[Request] = []
        self._began = time.monotonic()

    async def play(self) -> None:
        await spending.set_prices(self._cluster.install)
        places, due = asyncio.Semaphore(_MOST_OPEN), time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(self._gauges.watch())
            for number, kind in zip(range(self._plan.count), mix.dealt(self._chance), strict=False):
                await places.acquire()
                request = self._new_request(number, kind)
                playing = tasks.create_task(mix.play(self._cluster, kind, request))
                playing.add_done_callback(lambda _: places.release())
                if strike := self._strikes.get(number):
                    tasks.create_task(deal(self._cluster, strike))
                self._witness.condense()
                due = max(due + 1 / self._plan.rate, time.monotonic())
                await asyncio.sleep(due - time.monotonic())
            watching.cancel()

    async def report(self) -> Report:
        cluster, witness, requests = self._cluster, self._witness, self._requests
        left_open = await self._go_quiet()
        witness.catch_up()
        pending = set(cluster.install.telegram.feed.pending)
        twice = {
            r: list(judge.duplicates(r, witness, may_repeat_a_call=self._mishaps.may_repeat_a_call(r)))
            for r in requests
        }
        return Report(
            seed=self._plan.seed,
            seconds=time.monotonic() - self._began,
            requests=requests,
            accepted=sum(pending.isdisjoint(m.update_id for m in r.seat.messages) for r in requests),
            duplicated={request: what for request, what in twice.items() if what},
            misreported={r: what for r in requests if (what := list(judge.untruths(r, witness)))},
            spend=await spending.audit(cluster, requests, witness),
            mishaps=self._mishaps.struck,
            doubled=cluster.front.doubled,
            strikes=list(longest_silences(list(self._strikes.values()), requests, witness)),
            own_exits=sum(replica.own_exits for replica in cluster.replicas),
            left_open=left_open,
            gauges=self._gauges,
        )

    def _new_request(self, number: int, kind: mix.Kind) -> Request:
        install, person, topic = self._cluster.install, self._chance.choice(MEMBERS), _FIRST_TOPIC + number
        in_group = kind.in_group and self._chance.random() < _IN_GROUP
        seat = install.group.seat(person, topic) if in_group else install.telegram.private(person, topic)
        request = Request(f"request-{number}.", kind.play.__name__, seat)
        self._requests.append(request)
        self._mishaps.plan(kind, request)
        return request

    async def _go_quiet(self) -> list[str]:
        """Gives a late duplicate the time to arrive. Returns the work that never ended."""

        async def is_quiet() -> bool:
            return not self._cluster.install.telegram.feed.pending and not await self._cluster.sql(_OPEN)

        with contextlib.suppress(TimeoutError):
            await eventually(is_quiet, _QUIET_SECONDS)
        return [what for (what,) in await self._cluster.sql(_OPEN)]
