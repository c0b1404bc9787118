"""A provider that is busy, out of credit or down."""

import asyncio
import itertools
from decimal import Decimal as D

import pytest

from demo.model import ModelStandIn, Say, Usage, Use, refusals
from demo.standin import Answer, HangUp
from tests.budgets.teams import ask, question, total
from tests.install import eventually
from tests.llm.teams import busy_day, select, team_on

FALLBACK_NOTE = "The usual model was unavailable, so I used the fallback, spare."


@pytest.fixture
async def spare():
    async with ModelStandIn(model="spare", api_key="another-key") as spare:
        yield spare


async def test_a_busy_provider_is_waited_out_while_the_draft_says_so(repodesk, provider):
    team = await team_on(repodesk, provider, api="messages")
    member, text = await team.member(), question(provider, Say(error=refusals.OVERLOADED_IN_STREAM))

    member.say(text)
    await repodesk.telegram.until(lambda: member.draft and "provider is busy" in member.draft.text)
    provider.on(text, "At last.")

    assert (await member.next_message()).text == "At last."
    assert [charge["state"] for charge in await team.items("/charges")] == ["reported"]


async def test_a_provider_that_stays_busy_is_a_condition_until_it_takes_a_call(repodesk, provider):
    team = await team_on(repodesk, provider)
    provider.inject("chat", Answer(503, headers={"Retry-After": "5"}, times=2))
    member = await team.member()

    async def conditions():
        listed = (await team.api.get("/overview"))["conditions"]
        return [
            each["kind"] for each in listed if each["subject"] and team.provider.endswith(each["subject"])
        ]

    member.say(question(provider, "At last."))

    assert await eventually(conditions) == ["provider_unavailable"] and len(provider.calls) == 2
    assert (await member.next_message()).text == "At last."
    assert await conditions() == []


async def test_a_wait_for_a_busy_provider_can_be_stopped_and_costs_nothing(repodesk, provider):
    team = await team_on(repodesk, provider)
    member = await team.member()
    provider.inject("chat", Answer(503, headers={"Retry-After": "100"}))
    member.say("anyone?")
    await repodesk.telegram.until(lambda: member.draft and "provider is busy" in member.draft.text)

    assert await ask(member, "/cancel") == "Stopped."

    assert await team.items("/charges") == [] and len(provider.calls) == 1


async def test_with_every_third_call_refused_all_are_answered_and_nothing_is_held(repodesk, provider):
    answers, usage = await busy_day(repodesk, provider, 12)

    assert answers == ["Answered."] * 12 and len(provider.calls) == 17
    assert (usage["held"], usage["in_flight"], usage["spent"]) == ("0", "0", "0.024")


@pytest.mark.parametrize("refusal", [refusals.anthropic_overloaded, refusals.anthropic_no_credit])
async def test_the_fallback_answers_at_its_own_prices_and_says_so(repodesk, provider, spare, refusal):
    team = await team_on(repodesk, provider, api="messages")
    await select(team, spare, "chat_fallback", prices={"input": "2", "output": "4"})
    member, text = await team.member(), question(spare, Say("From the spare.", usage=Usage(1000, 500)))
    provider.on(text, "From the first.")
    provider.inject("messages", refusal())

    assert await ask(member, text) == f"From the spare.\n\n{FALLBACK_NOTE}"

    [charge] = await team.items("/charges")
    assert (charge["purpose"], charge["terms"]["model"], charge["amount"]) == (
        "chat_fallback",
        "spare",
        "0.004",
    )
    fault = "model_quota" if refusal is refusals.anthropic_no_credit else None
    assert (await team.api.get(team.provider))["fault"] == fault
    assert await ask(member, text) == "From the first."
    assert (await team.api.get(team.provider))["fault"] is None


async def test_a_run_can_change_models_between_its_steps(repodesk, provider, spare):
    team = await team_on(repodesk, provider, api="messages")
    await select(team, spare, "chat_fallback")
    text = question(spare, Say(uses=[Use("list_automations")], reasoning="the spare's plan"))
    provider.on(text, "Done.")
    provider.inject("messages", refusals.anthropic_overloaded())

    assert await ask(await team.member(), text) == f"Done.\n\n{FALLBACK_NOTE}"
    assert provider.calls[-1].tool_results and b"plan" not in provider.calls[-1].raw


async def test_the_fallback_serves_when_the_first_is_down(repodesk, spare):
    async with ModelStandIn() as gone:
        team = await team_on(repodesk, gone)
    await select(team, spare, "chat_fallback")
    assert FALLBACK_NOTE in await ask(await team.member(), question(spare, "Here."))


async def test_a_fallback_that_fails_too_does_not_end_the_wait(repodesk, provider, spare):
    team = await team_on(repodesk, provider)
    fallback = await select(team, spare, "chat_fallback")
    spare.api_key = "changed"
    provider.inject("chat", refusals.gemini_unavailable(times=2))

    assert await ask(await team.member(), question(provider, "Back again.")) == "Back again."
    assert len(spare.calls) == 1 and (await team.api.get(fallback))["fault"] == "model_bad_key"


async def test_an_unknown_outcome_goes_to_no_fallback_and_holds_a_modest_reserve(repodesk, provider, spare):
    team = await team_on(repodesk, provider, max_output_tokens=128_000)
    await select(team, spare, "chat_fallback")
    member = await team.member()
    for fault in (HangUp(), Answer(500)):
        provider.inject("chat", fault)
        member.say("anyone?")
        assert (await member.next_message()).buttons == ["Retry"]

    assert [call.max_output_tokens for call in provider.calls] == [16_384] * 2 and not spare.calls
    assert D("0.32") < await total(team, "held") < D("0.36")


@pytest.mark.slow
async def test_claudes_key_and_model_are_enough_and_a_crash_in_the_fallback_pays_once(install, spare):
    claude, gate = install.model, asyncio.Event()
    install.env |= dict.fromkeys(["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"]) | {
        "ANTHROPIC_API_KEY": claude.api_key,
        "ANTHROPIC_MODEL": claude.model,
        "ANTHROPIC_BASE_URL": claude.url,
        "FALLBACK_MODEL": spare.model,
        "FALLBACK_BASE_URL": spare.base_url,
        "FALLBACK_API_KEY": spare.api_key,
    }
    serve = await install.start()
    assert await ask(install.owner, question(claude, "Hello.")) == "Hello."
    claude.inject("messages", refusals.anthropic_overloaded())
    install.owner.say(question(spare, Say("Half way there.", gate=gate)))
    await eventually(lambda: spare.calls and spare.calls[0].paused)

    await serve.kill()
    await install.start(FALLBACK_MODEL=None, FALLBACK_BASE_URL=None, FALLBACK_API_KEY=None)

    assert "could be charged twice" in (await install.owner.next_message()).text
    assert [call.api for call in itertools.chain(claude.calls, spare.calls)] == [
        "messages",
        "messages",
        "chat",
    ]
    assert [purpose for (purpose,) in await install.sql("SELECT purpose FROM selections")] == ["chat"]
