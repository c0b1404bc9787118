"""What happens to the processes and the servers, in a seeded order and at seeded moments."""

import asyncio
import random
import signal
import time
from dataclasses import dataclass
from enum import StrEnum

from bench.soak.cluster import Cluster

_FROZEN_SECONDS = 13  # past a heartbeat's 9 s, a lease's 8 s and a workflow task's 10 s


class Blow(StrEnum):
    KILL_WORKER = "worker killed"
    KILL_API = "API process killed"
    FREEZE_WORKER = "worker frozen"
    CRASH_POSTGRES = "PostgreSQL killed"
    CRASH_TEMPORAL = "Temporal killed"


_ROUND = [*Blow, Blow.KILL_WORKER, Blow.KILL_WORKER]


@dataclass
class Strike:
    blow: Blow
    luck: float  # chooses the victim, and the instant
    at: float = 0
    over_at: float = 0


def schedule(count: int, apart: int, chance: random.Random) -> dict[int, Strike]:
    """By the number of the request that each follows. However short the run, it has a whole round."""
    total = min(max(len(_ROUND), count // apart), count)
    blows = [blow for _ in range(0, total, len(_ROUND)) for blow in chance.sample(_ROUND, len(_ROUND))]
    return {int(count * (n + 0.5) / total): Strike(blows[n], chance.random()) for n in range(total)}


async def deal(cluster: Cluster, strike: Strike) -> None:
    await asyncio.sleep(strike.luck / 4)
    strike.at = time.monotonic()
    match strike.blow:
        case Blow.KILL_WORKER:
            mortal = cluster.workers[1:]
            running = [worker for worker in mortal if worker.process] or mortal
            await running[int(strike.luck * len(running))].kill()
        case Blow.KILL_API:
            await cluster.apis[1].kill()
        case Blow.FREEZE_WORKER:
            process = await cluster.workers[int(strike.luck * len(cluster.workers))].ready()
            process.signal(signal.SIGSTOP)
            await asyncio.sleep(_FROZEN_SECONDS)
            process.signal(signal.SIGCONT)
        case Blow.CRASH_POSTGRES:
            await cluster.postgres.crash()
        case Blow.CRASH_TEMPORAL:
            await cluster.temporal.crash()
    strike.over_at = time.monotonic()
