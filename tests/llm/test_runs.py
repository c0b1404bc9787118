"""A run ends in something useful, whatever the model does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.chat.recovery import is_short_of_time, mark_repeats
from demo.model import ModelStandIn, Quirks, Say, Usage, Use, refusals
from demo.standin import Hold
from models.chat.runs import Run
from models.providers.completions import ToolCall, Turn
from tests.budgets.teams import ask, question, set_budget
from tests.install import REPO
from tests.llm.teams import team_on

READ = Use("read_file", repo=REPO, path="shop/cart.py")


def while_it_may(step, answer):
    return lambda call: step(call) if call.tools else answer


async def follow_up(member, text):
    """Goes on in the same thread, by replying to the last answer."""
    member.say(text, reply_to=(member.bot_messages or [None])[-1])
    return (await member.next_message()).text


async def test_an_empty_reply_after_tools_gets_one_further_step(repodesk):
    model, member = repodesk.model, repodesk.member()
    once = question(model, READ, lambda call: "Found." if "was empty" in call.tool_results[-1] else "")
    always = question(model, READ, "")

    assert await ask(member, once) == "Found."
    assert "empty answer" in await ask(member, always)
    assert len(model.calls_about(always)) == 3


async def test_a_malformed_call_that_the_provider_refuses_gets_one_further_step(repodesk, provider):
    team = await team_on(repodesk, provider)
    member, text = await team.member(), question(provider, "Mended.")
    provider.inject("chat", refusals.groq_tool_use_failed())
    assert await ask(member, text) == "Mended."

    notice = await ask(member, question(provider, Say("Let me see.", error=refusals.TOOL_USE_FAILED)))

    assert "malformed" in notice and "supports tools" not in notice and len(provider.calls) == 4
    assert [charge["state"] for charge in await team.items("/charges")] == ["estimated"] * 2 + ["reported"]


async def test_a_repeated_call_is_pointed_out_and_circling_ends_in_an_answer(repodesk):
    text = question(repodesk.model, while_it_may(lambda _: READ, "The rate is 0.2."))

    assert await ask(repodesk.member(), text) == "The rate is 0.2."

    calls = repodesk.model.calls_about(text)
    assert ["same call" in result for result in calls[-1].tool_results] == [False, True, True, True]
    assert len(calls) == 5 and "Answer now" in calls[-1].tool_results[-1]


async def test_a_model_that_will_not_stop_calling_gets_a_true_notice(repodesk):
    text = question(repodesk.model, READ)
    assert "repeating the same calls" in await ask(repodesk.member(), text)
    assert len(repodesk.model.calls_about(text)) == 6


@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=3), max_size=30))
def test_only_three_steps_in_a_row_without_news_are_circling(steps):
    turns, seen, stale = [], set(), 0
    for step, files in enumerate(steps):
        spaced = [json.dumps({"file": n, "x": 1}, indent=step % 2 or None) for n in files]
        calls = [ToolCall(id=f"{step}-{n}", name="read", arguments=each) for n, each in enumerate(spaced)]
        turns.append(Turn(role="assistant", text="", tool_calls=calls))
        turns += [
            Turn(role="tool", text=f"file {n}", tool_call_id=c.id) for n, c in zip(files, calls, strict=True)
        ]
        stale, seen = stale + 1 if seen >= set(files) else 0, seen | set(files)
    marked, is_circling = mark_repeats(turns)
    assert is_circling == (stale >= 3)
    assert mark_repeats(turns[: len(turns) // 2])[0] == marked[: len(turns) // 2]


def test_the_time_kept_for_an_answer_follows_the_pace_of_the_run():
    assert not is_short_of_time(Run(step=0), 1, 300)
    assert not is_short_of_time(Run(step=40), 70, 300) and is_short_of_time(Run(step=40), 50, 300)
    assert is_short_of_time(Run(step=2), 110, 300) and not is_short_of_time(Run(step=1), 150, 300)


async def test_near_the_deadline_the_model_is_asked_for_its_answer(repodesk):
    member = repodesk.member()

    async def look_slowly(call):
        late = "UPDATE runs SET deadline = now() + interval '55 seconds' WHERE user_id = $1"
        await repodesk.sql(late, member.user_id)
        return READ

    text = question(repodesk.model, while_it_may(look_slowly, "So far: 0.2."))
    assert await ask(member, text) == "So far: 0.2."
    assert len(repodesk.model.calls_about(text)) == 2


async def test_a_slow_tool_is_stopped_in_time_for_an_answer_from_the_others(repodesk):
    member = repodesk.member()
    slow = repodesk.github.inject("list_releases", Hold())

    async def look(call):
        late = "UPDATE runs SET deadline = now() + interval '55 seconds' WHERE user_id = $1"
        await repodesk.sql(late, member.user_id)
        return [Use("list_releases", repo=REPO), Use("list_automations")]

    text = question(repodesk.model, while_it_may(look, "I could not check the releases."))
    assert await ask(member, text) == "I could not check the releases."
    slow.released.set()
    stopped, quick = repodesk.model.calls_about(text)[-1].tool_results
    assert "nearly out of time" in stopped and not quick.startswith("Error") and "Answer now" in quick


async def test_near_the_budget_the_model_is_asked_for_its_answer(repodesk, provider):
    team = await team_on(repodesk, provider)
    await set_budget(team, per_run="0.2")

    def search(call):
        return Say(uses=[Use("query_chat_history", query=f"w{call.step}")], usage=Usage(1, 2000))

    assert await ask(await team.member(), question(provider, while_it_may(search, "Enough."))) == "Enough."
    assert len(provider.calls) > 7


async def test_an_answer_cut_at_the_output_limit_is_delivered_and_marked(repodesk):
    model, member = repodesk.model, repodesk.member()
    cut = question(model, Say("The first half and more", error=refusals.TOKEN_LIMIT_IN_STREAM))
    nothing = question(model, Say(reasoning="Hm.", error=refusals.TOKEN_LIMIT_IN_STREAM))

    assert await ask(member, cut) == "The first half\n\nThe model reached its output limit here."
    assert "output limit before it had an answer" in await ask(member, nothing)


async def test_deepseek_gets_the_reasoning_of_earlier_questions_which_stays_encrypted(repodesk):
    async with ModelStandIn(model="deepseek-v4-pro", quirks=Quirks(wants_all_reasoning=True)) as deepseek:
        member = await (await team_on(repodesk, deepseek)).member()
        thought = Say(uses=[Use("list_automations")], reasoning="quokka-reasoning")
        assert await ask(member, question(deepseek, thought, "None.")) == "None."
        assert await follow_up(member, question(deepseek, "Still none.")) == "Still none."
    assert b"quokka-reasoning" in deepseek.calls[-1].raw
    dump = await repodesk.dump()
    assert "quokka" not in dump and b"quokka".hex() not in dump


@pytest.mark.slow
@pytest.mark.parametrize(("api", "name"), [("messages", "claude-x"), ("chat", "anthropic/claude-x")])
async def test_claude_reads_most_of_a_ten_turn_thread_from_its_cache(repodesk, api, name):
    async with ModelStandIn(model=name, quirks=Quirks(caches=True)) as claude:
        team = await team_on(repodesk, claude, api=api, with_repository=True)
        member = await team.member()
        for turn in range(10):
            look = Say(uses=[READ, Use("search_code", repo=REPO, query=f"item {turn}")], reasoning="A plan.")
            await follow_up(member, question(claude, look, "It adds the tax to the sum of the prices. " * 8))

    later = [call.usage for call in claude.calls[1:]]
    share = sum(usage.cached_tokens for usage in later) / sum(usage.input_tokens for usage in later)
    print(f"cached: {share:.1%}")
    assert sum(message.role == "tool" for message in claude.calls[-1].messages) == 20
    assert len(later) == 19 and share >= 0.85
    percent = (await team.get("/usage"))["total"]["cached_percent"]
    assert percent >= 80 and f"cached, {percent}%)" in await ask(member, "/usage")


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_openai_gets_one_cache_key_for_each_chat(repodesk, api):
    async with ModelStandIn(model="gpt-5.5") as gpt:
        team = await team_on(repodesk, gpt, api=api)
        first, second = await team.member(), await team.member()
        for member in (first, first, second):
            await ask(member, question(gpt, "Yes."))
    keys = [call.body["prompt_cache_key"] for call in gpt.calls]
    assert keys[0] == keys[1] != keys[2]


async def test_ollamas_window_is_learnt_so_that_nothing_is_cut_silently(repodesk, provider):
    provider.ollama.window = 4096
    team = await team_on(repodesk, provider, with_repository=True)
    member = await team.member()
    repodesk.repo.commit({"long.py": "value = compute(one, two)\n" * 700})
    text = question(provider, Use("read_file", repo=REPO, path="long.py"), "It computes.")

    assert await ask(member, text) == "It computes."
    assert {"search_code", "read_file", "list_files"} <= set(provider.calls[0].tools)
    assert len(provider.calls[0].tools) < 12 and "Cut to fit" in provider.calls[1].tool_results[0]
    assert "too long for the model" in await ask(member, "長い質問です。" * 550)
    assert "too long for the model" in await ask(await team.member(), "17 2048 96 31337 " * 230)
    assert not any(call.was_truncated for call in provider.calls)
    trial = await team.api.post(f"{team.provider}/test", {"model": provider.model})
    assert "4,096 tokens" in trial["detail"] and "OLLAMA_CONTEXT_LENGTH" in trial["detail"]

    provider.ollama.window = 64_000
    await ask(await team.member(), question(provider, "Roomy."))
    assert len(provider.calls[-1].tools) > 15


async def test_a_stated_small_window_gets_the_core_tools_at_the_first_call(repodesk, provider):
    team = await team_on(repodesk, provider, with_repository=True, context_window=4096)
    assert await ask(await team.member(), question(provider, "Hello.")) == "Hello."
    [call] = provider.calls
    assert call.input_tokens < 2000 < call.max_output_tokens + 500
