"""How soon a person sees the placeholder and the first words, and what one chat's 429 costs the others.

Run: uv run python -m bench.telegram
"""

import asyncio
import time

from bench.serving import ANSWER, Bench, open_bench, round_trip, spread
from demo.model import Say

_THINKING_SECONDS = 0.3
_CHATS = 50


async def live(bench: Bench) -> tuple[float, float, float]:
    """Seconds from update to placeholder, first token to first draft, and Stop to a closed stream."""
    seat, first_token = bench.member(), asyncio.Future[float]()

    async def think(_: object) -> Say:
        await asyncio.sleep(_THINKING_SECONDS)
        first_token.set_result(time.monotonic())
        return Say(ANSWER, gate=asyncio.Event())

    bench.model.on("Live", think)
    asked = seat.say("Live")
    draft = await bench.telegram.until(lambda: next((draft for draft in seat.drafts if draft.text), None))
    await asyncio.sleep(0.05)
    stopped = time.monotonic()
    seat.stop()
    await bench.model.until(lambda: bench.model.calls[-1].abandoned)
    closed = time.monotonic()
    await asyncio.sleep(0.2)
    return seat.drafts[0].at - asked.at, draft.at - first_token.result(), closed - stopped


async def crowd(bench: Bench, *, limited: bool) -> list[float]:
    """The waits of 49 chats that ask at once, behind a 50th that asks three times."""
    first, *others = (bench.member() for _ in range(_CHATS))
    if limited:
        bench.telegram.flood.hold(first.chat_id, 5)
    for _ in range(3):
        first.say("How is the total computed?")
    waits = await asyncio.gather(*map(round_trip, others))
    await bench.telegram.until(lambda: len(first.bot_messages) == 3)
    await asyncio.sleep(1)
    return waits


async def main() -> None:
    async with open_bench() as bench:
        bench.telegram.flood.enforced = True
        await bench.start()
        placeholder, first_draft, stop = zip(*[await live(bench) for _ in range(25)][5:], strict=True)
        print(f"update to placeholder:        {spread(placeholder)}")
        print(f"first token to first draft:   {spread(first_draft)}")
        print(f"Stop to closed stream:        {spread(stop)}")
        waits: dict[bool, list[float]] = {False: [], True: []}
        for limited in (False, True, True, False):
            waits[limited] += await crowd(bench, limited=limited)
        print(f"49 chats, the 50th free:      {spread(waits[False])}")
        print(f"49 chats, the 50th held 5 s:  {spread(waits[True])}")
        print(f"429s, all chats together:     {bench.telegram.flood.refusals}")


if __name__ == "__main__":
    asyncio.run(main())
