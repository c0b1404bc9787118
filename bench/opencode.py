"""What RepoDesk adds to a turn of a warm OpenCode instance, seen on a second event stream of that instance.

It first times the permission cards of one turn, under Telegram's limits and with instant taps.

Run: uv run python -m bench.opencode
"""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path
from statistics import median

import aiohttp

from bench.serving import open_bench, spread
from demo.model import Use
from demo.telegram import Seat
from infra.opencode import wire
from infra.opencode.client import OpenCodeClient, open_http
from tests.opencode.bot import Bot, answer, ask
from tests.opencode.machine import developer_machine

WARM_UP, TURNS, CARDS = 5, 25, 15


async def one_turn(topic: Seat, client: OpenCodeClient) -> tuple[float, float]:
    """Seconds from the update to OpenCode having stored the prompt, and from idle to the answer's send."""
    async with contextlib.aclosing(client.events()) as events:
        await anext(events)
        asked, stored_at = topic.say("Say something."), None
        async for event in events:
            if isinstance(event, wire.MessageChanged):
                stored_at = stored_at or time.monotonic()
            elif stored_at and isinstance(event, wire.StatusChanged) and not event.busy:
                idle_at = time.monotonic()
                return stored_at - asked.at, (await answer(topic, "Noted.")).at - idle_at
    raise RuntimeError("OpenCode closed its event stream")


async def card_waits(bot: Bot, topic: Seat, client: OpenCodeClient) -> list[float]:
    """Seconds from OpenCode asking for each permission to Telegram having its card."""
    commands = [Use("bash", command=f"true {number}", description="a step") for number in range(CARDS)]
    bot.model.on("Take many steps.", *commands, "All done.")
    waits: list[float] = []
    async with contextlib.aclosing(client.events()) as events:
        await anext(events)
        topic.say("Take many steps.")
        while len(waits) < CARDS:
            if isinstance(await anext(events), wire.Asked):
                asked_at, card = time.monotonic(), await answer(topic, "asks to run")
                waits.append(card.at - asked_at)
                topic.start_tap(card, "Allow once")
    await answer(topic, "All done.")
    return waits


def client_of(bot: Bot, http: aiohttp.ClientSession) -> OpenCodeClient:
    [instance] = bot.instances()
    return OpenCodeClient(http, instance.port, str(instance.folder), instance.password)


async def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        async with developer_machine(Path(home)) as machine, open_bench() as bench, open_http() as http:
            bot = Bot(bench, machine)
            bench.telegram.flood.enforced = True
            await bot.start()
            started = time.monotonic()
            topic = await bot.topic_from("/new bench")
            print(f"/new to its topic:          {time.monotonic() - started:.1f} s")
            waits = await card_waits(bot, topic, client_of(bot, http))
            print(
                f"a card's wait, of {CARDS}:       median {median(waits):.1f} s, longest {max(waits):.1f} s"
            )
            await bench.idle()
            print(f"refused by flood control:   {bench.telegram.flood.refusals}")

            # Turns follow each other faster than the 20 messages a minute that Telegram gives a group.
            bench.telegram.flood.enforced = False
            await bot.process.stop()
            await bot.start(TELEGRAM_CHAT_INTERVAL_MS=0, TELEGRAM_GROUP_MESSAGES_PER_MINUTE=0)
            await ask(topic, "Start the instance.", "Noted.")
            client = client_of(bot, http)
            turns = []
            for _ in range(WARM_UP + TURNS):
                turns.append(await one_turn(topic, client))
                await asyncio.sleep(0.4)
            reaching, leaving = zip(*turns[WARM_UP:], strict=True)
            print(f"message to a warm instance: {spread(reaching)}")
            print(f"idle to the answer's send:  {spread(leaving)}")


if __name__ == "__main__":
    asyncio.run(main())
