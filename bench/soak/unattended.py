"""A team's work on one unattended server, through each lasting fault in turn.

Run: uv run python -m bench.soak.unattended [--seconds N] [FAULT ...]
It exits with 1 unless nothing is lost or doubled, `serve` never ends, and the operator is told of each fault.
"""

import argparse
import asyncio
import contextlib
import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bench.soak import judge, mix
from bench.soak.host import Host, open_host
from bench.soak.outages import OUTAGES, Outage
from bench.soak.requests import Ending, GaveUp, Request
from bench.soak.team_work import TeamWork
from bench.soak.witness import Witness
from tests.install import OWNER, eventually

Play = Callable[[Request], Awaitable[None]]

_FIRST_TOPIC = 1_000_000
_HEAD_START_SECONDS = 3  # so that a fault meets work that is under way
_OPEN = """
    SELECT 'run in topic ' || topic_id FROM runs WHERE ended_at IS NULL
    UNION ALL SELECT 'message in topic ' || topic_id FROM deliveries WHERE state = 'pending'
    UNION ALL SELECT 'approval in topic ' || topic_id FROM approvals WHERE state = 'approved'
    UNION ALL SELECT 'review in topic ' || topic_id FROM reviews WHERE ended_at IS NULL
    UNION ALL SELECT 'update ' || update_id FROM updates WHERE state = 'deferred'
"""


class UnattendedSoak:
    def __init__(self, host: Host, seconds: float) -> None:
        self._host, self._seconds = host, seconds
        self._work = work = TeamWork(host)
        self._team: list[Play] = [work.task, work.review, work.merge, work.plugin_call, work.opencode_turn]
        chat = (mix.question, mix.slow_question, mix.tool_question, mix.issue, mix.reminder)
        self._chat: list[Play] = [partial(kind, host) for kind in chat]
        self._numbers = itertools.count()
        self.requests: list[Request] = []
        self.broken: list[str] = []

    async def run(self, folder: Path, outages: Sequence[Outage]) -> None:
        await self._host.boot()
        await self._work.prepare(folder)
        await self._all_is_well("before any fault")
        for outage in outages:
            await self._go_through(outage)
        await self._all_is_well("after the last fault")
        await self._judge()

    async def _all_is_well(self, when: str) -> None:
        requests = await self._ask([*self._team, *self._chat])
        print(f"{when}: {_tally(requests)}", flush=True)
        self.broken += [f"failed {when}: {_story(r)}" for r in requests if r.ending is not Ending.ANSWERED]

    async def _go_through(self, outage: Outage) -> None:
        async with asyncio.TaskGroup() as tasks:
            before = tasks.create_task(self._ask([*self._team, *self._chat]))
            await asyncio.sleep(_HEAD_START_SECONDS)
            async with outage.strike(self._host):
                meanwhile = tasks.create_task(self._ask(self._chat))
                told = tasks.create_task(self._host.alerts.arrives(outage.alert))
                await asyncio.sleep(self._seconds if outage.lasts else 0)
            healed = time.monotonic()
        requests = [*before.result(), *meanwhile.result()]
        last = max(healed, *(request.ended_at for request in requests)) - healed
        print(f"{outage.name}: {_tally(requests)}; the last ended {last:.0f} s after it", flush=True)
        self.broken += [f"the operator was not told: {outage.name}"] * (not told.result())
        self.broken += [f"`serve` ended: {outage.name}"] * (self._host.serving.code is not None)

    async def _ask(self, plays: Sequence[Play]) -> list[Request]:
        return await asyncio.gather(*map(self._play, plays))

    async def _play(self, play: Play) -> Request:
        install, number, kind = self._host.install, next(self._numbers), getattr(play, "func", play).__name__
        place = install.group.seat if play == self._work.opencode_turn else install.telegram.private
        request = Request(f"request-{number}.", kind, place(OWNER, _FIRST_TOPIC + number))
        self.requests.append(request)
        with contextlib.suppress(GaveUp):
            await play(request)
            request.ending = Ending.ANSWERED
        request.ended_at = time.monotonic()
        return request

    async def _judge(self) -> None:
        async def is_quiet() -> bool:
            return not await self._host.sql(_OPEN)

        with contextlib.suppress(TimeoutError):
            await eventually(is_quiet)
        self.broken += [f"still open: {what}" for (what,) in await self._host.sql(_OPEN)]
        witness = Witness(self._host.install)
        counts = {r: {what: count() for what, count in r.effects.items()} for r in self.requests}
        witness.catch_up()  # which forgets the stand-ins' calls
        for request in self.requests:
            self.broken += [
                f"{fault}: {_story(request)}" for fault in _faults(request, witness, counts[request])
            ]


def _faults(request: Request, witness: Witness, effects: dict[str, int]) -> Iterator[str]:
    if request.ending is Ending.LOST:
        yield "lost"
    witness.paid[request.tag] = [
        call for call in witness.paid[request.tag] if call.usage
    ]  # refusals are free
    yield from (f"twice, {what}" for what in judge.duplicates(request, witness, may_repeat_a_call=False))
    yield from judge.untruths(request, witness) if not request.effects else ()
    for what, count in effects.items():
        if count > 1 or (request.ending is Ending.ANSWERED and not count):
            yield f"{count} times, {what}"


def _tally(requests: Sequence[Request]) -> str:
    return ", ".join(f"{count} {ending}" for ending, count in Counter(r.ending for r in requests).items())


def _story(request: Request) -> str:
    return f"{request.tag} ({request.kind}) {[message.text[:120] for message in request.seat.messages]}"


async def main(names: Sequence[str], seconds: float) -> bool:
    outages = [outage for outage in OUTAGES if not names or outage.strike.__name__ in names]
    with tempfile.TemporaryDirectory() as folder:
        async with open_host(Path(folder)) as host:
            soak = UnattendedSoak(host, seconds)
            await soak.run(Path(folder), outages)
            if soak.broken:
                print(host.install.output[-3000:])
    notices = Counter(
        f"{request.kind}: {request.notice[:110]}" for request in soak.requests if request.notice
    )
    print(f"{len(soak.requests)} requests: {_tally(soak.requests)}")
    print(*(f"  {count:3} × {notice}" for notice, count in notices.most_common()), sep="\n")
    print(*soak.broken or ["The promise held."], sep="\n")
    return bool(soak.broken)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.soak.unattended")
    known = [outage.strike.__name__ for outage in OUTAGES]
    parser.add_argument("faults", nargs="*", help=f"any of {', '.join(known)}; by default all")
    parser.add_argument("--seconds", type=float, default=30, help="how long a fault lasts")
    asked = parser.parse_args()
    if unknown := set(asked.faults) - set(known):
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    sys.exit(asyncio.run(main(asked.faults, asked.seconds)))
