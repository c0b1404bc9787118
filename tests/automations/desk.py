"""Setting an automation up as a person would, and letting its time come."""

import itertools
from datetime import UTC, datetime, timedelta

from demo.model import Use
from tests.install import eventually

_numbers = itertools.count()


def far_off():
    """A daily time that no test runs into."""
    return {"repeat": "daily", "time": f"{datetime.now(UTC) + timedelta(hours=12):%H:%M}", "timezone": "UTC"}


async def ask(install, seat, tool="propose_automation", **arguments):
    """Returns the card, if one is shown, and what the tool told the model."""
    question = f"automation number {next(_numbers)}."
    install.model.on(question, Use(tool, **arguments), "Over to you.")
    seat.say(f"/ask {question}")
    said = [await seat.next_message()]
    while said[-1].text != "Over to you.":
        said.append(await seat.next_message())
    return said[0] if said[1:] else None, install.model.calls_about(question)[-1].tool_results[0]


async def approve(install, seat, card):
    """Returns the id of the person's newest automation."""
    await seat.tap(card, "Approve")
    await install.telegram.until(lambda: "Approved and done" in card.text)
    rows = await install.sql("SELECT id FROM automations WHERE user_id = $1 ORDER BY id", seat.user_id)
    return rows[-1]["id"]


async def automate(install, seat, **arguments):
    card, told = await ask(install, seat, **far_off() | arguments)
    assert card, told
    return await approve(install, seat, card)


async def make_due(install, automation, ago=timedelta(0)):
    due = datetime.now(UTC) - ago
    await install.sql("UPDATE automations SET next_at = $2 WHERE id = $1", automation, due)
    return due


async def ended(install, automation, due):
    query = "SELECT * FROM occurrences WHERE automation_id = $1 AND due_at = $2 AND ended_at IS NOT NULL"
    (occurrence,) = await eventually(lambda: install.sql(query, automation, due), timeout=120)
    return occurrence


async def fire(install, automation, ago=timedelta(0)):
    """Lets its time come, and returns the occurrence once that has ended."""
    return await ended(install, automation, await make_due(install, automation, ago))


async def say(seat, text):
    seat.say(text)
    return await seat.next_message()
