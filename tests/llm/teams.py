"""A workspace of a test's own, whose models are at stand-ins of its own."""

import asyncio

from demo.model import Say, Usage, refusals
from tests.admin.client import operator
from tests.budgets.teams import PRICES, question, set_budget
from tests.install import REPO


async def select(team, model, purpose="chat", *, api=None, prices=PRICES, **limits):
    """Adds the stand-in as a provider and selects its model. Returns the provider's path."""
    new = {"base_url": model.base_url, "api_key": model.api_key, "api": api}
    provider = await team.api.post("/providers", new)
    path = f"/providers/{provider['id']}"
    await team.put(f"/models/{purpose}", {"version": 0, "provider_id": provider["id"], "model": model.model})
    await team.api.put(f"{path}/models/{model.model}/override", {"version": 0, "prices": prices, **limits})
    return path


async def team_on(install, model, *, with_repository=False, **options):
    team = await (await operator(install)).new_workspace()
    team.provider = await select(team, model, **options)
    if with_repository:
        await team.put("/github/token", {"version": 0, "token": install.github.token})
        await team.post("/repositories", {"name": REPO})
    return team


async def busy_day(install, model, count):
    """Members ask at once while every third call is refused. Returns their answers and the usage."""
    team = await team_on(install, model)
    await set_budget(team, per_month="10")
    members = await asyncio.gather(*(team.member() for _ in range(count)))
    kinds = (refusals.anthropic_overloaded, refusals.gemini_unavailable, refusals.gemini_exhausted)
    for number, refusal in enumerate(kinds):
        model.inject("chat", refusal(times=10**6, when=lambda _, n=number: len(model.calls) % 9 == 3 * n))
    text = question(model, Say("Answered.", usage=Usage(1000, 100)))
    for member in members:
        member.say(text)
    answers = [(await member.next_message(timeout=300)).text for member in members]
    return answers, (await team.get("/usage"))["total"]
