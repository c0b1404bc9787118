"""What RepoDesk adds to a turn of a warm OpenCode instance, seen on a second event stream of that instance.

It then times the permission cards of one turn, under Telegram's limits and with instant taps.

Run: uv run python -m bench.opencode
"""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path

from bench.serving import open_bench, spread
from demo.model import Use
from demo.telegram import Seat
from infra.opencode import wire
from infra.opencode.client import OpenCodeClient, open_http
from tests.opencode.bot import Bot, answer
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


async def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        async with developer_machine(Path(home)) as machine, open_bench() as bench, open_http() as http:
            bot = Bot(bench, machine)
            # Turns follow each other faster than the 20 messages a minute that Telegram gives a group.
            await bot.start(TELEGRAM_CHAT_INTERVAL_MS=0, TELEGRAM_GROUP_MESSAGES_PER_MINUTE=0)
            started = time.monotonic()
            topic = await bot.topic_from("/new bench")
            print(f"/new to its topic:          {time.monotonic() - started:.1f} s")
            [instance] = bot.instances()
            client = OpenCodeClient(http, instance.port, str(instance.folder), instance.password)
            turns = []
            for _ in range(WARM_UP + TURNS):
                turns.append(await one_turn(topic, client))
                await asyncio.sleep(0.4)
            reaching, leaving = zip(*turns[WARM_UP:], strict=True)
            print(f"message to a warm instance: {spread(reaching)}")
            print(f"idle to the answer's send:  {spread(leaving)}")

            await bench.idle()
            await bot.process.kill()  # which leaves the instance running for the next start
            await bot.start(TELEGRAM_CHAT_INTERVAL_MS=None, TELEGRAM_GROUP_MESSAGES_PER_MINUTE=None)
            bench.telegram.flood.enforced = True
            waits = await card_waits(bot, topic, client)
            print(f"a card's wait, of {CARDS}:       {spread(waits)}, longest {max(waits):.1f} s")
            print(f"refused by flood control:   {bench.telegram.flood.refusals}")


if __name__ == "__main__":
    asyncio.run(main())
