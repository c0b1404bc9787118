"""A workspace of a test's own, on a provider of its own, set up through the admin API."""

import secrets
from decimal import Decimal

from tests.admin.client import operator

# $0.001 for a thousand tokens in, $0.01 for a thousand out.
PRICES = {"input": "1", "cached_input": "0.1", "output": "10"}


async def equip(team, model, *, prices=PRICES, limits=None, **budget):
    """Gives the workspace a provider at this stand-in. Returns the provider's path."""
    new = {"name": "Stand-in", "base_url": model.base_url, "api_key": model.api_key}
    provider = await team.api.post("/providers", new)
    path = f"/providers/{provider['id']}"
    await team.put("/models/chat", {"version": 0, "provider_id": provider["id"], "model": model.model})
    await team.api.put(
        f"{path}/models/{model.model}/override", {"version": 0, "prices": prices, **(limits or {})}
    )
    if budget:
        await set_budget(team, **budget)
    return path


async def new_team(install, model=None, **options):
    team = await (await operator(install)).new_workspace()
    team.provider = await equip(team, model or install.model, **options)
    return team


async def set_budget(team, **limits):
    await team.put("/budget", {"version": (await team.get("/budget"))["version"], **limits})


async def total(team, name="spent"):
    return Decimal((await team.get("/usage"))["total"][name])


def question(model, *steps):
    text = f"question {secrets.token_hex(4)}"
    model.on(text, *steps)
    return text


async def ask(seat, text):
    seat.say(text)
    return (await seat.next_message()).text
