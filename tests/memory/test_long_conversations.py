import asyncio
from itertools import pairwise

import pytest

from demo.model import Say, Use
from tests.install import REPO, eventually
from tests.memory.team import SUMMARY, WINDOW, extends

DECISION = "We decided to keep prices in cents."
FILLER = "This sentence only takes up room in the conversation. "
BULK = (FILLER * 54).strip()  # just too short to be taken for the first piece of a paste


async def fill_until_summarized(team, seat, about):
    for number in range(40):
        await team.ask(seat, f"{about} {number}. {BULK}")
        if await team.notes(seat, "summary"):
            return
    raise AssertionError("it was never compacted")


@pytest.mark.timeout(900)
@pytest.mark.slow
async def test_three_hundred_turns_fit_and_still_find_a_decision_from_the_third(team):
    team.on("turn", f"Understood. {FILLER * 3}")
    team.on("0 of many", Use("read_file", repo=REPO, path="shop/cart.py"), "See `shop/cart.py:1`.")
    topic = team.private_topic()
    start = len(team.model.calls)

    for number in range(1, 301):
        await team.say(topic, f"turn {number} of many. {DECISION if number == 3 else FILLER}")
        if number == 20:
            await team.say(topic, "/remember Releases are on Tuesdays")

    calls = team.model.calls[start:]
    assert not any(call.refused for call in calls)
    assert max(call.input_tokens + call.max_output_tokens for call in calls) <= WINDOW
    assert 2 <= sum(SUMMARY in call.system for call in calls) <= 20
    assert all(extends(later, earlier) for earlier, later in pairwise(calls) if earlier.tools and later.tools)
    assert "turn 3 of" not in calls[-1].text
    assert DECISION in calls[-1].text
    assert "Releases are on Tuesdays" in calls[-1].text
    assert f"turn 3 of many. {DECISION}" in await team.search(topic, query="decide price")


async def test_a_new_day_adds_to_the_prompt(team):
    topic = team.private_topic()
    await team.ask(topic, "before midnight")
    await team.sql(
        "UPDATE runs SET created_at = created_at - interval '1 day' WHERE chat_id = $1", topic.chat_id
    )

    prompt = await team.ask(topic, "after midnight")

    assert [turn.role for turn in prompt.turns] == [
        "system",
        "user",
        "assistant",
        "user",
        "assistant",
        "user",
    ]
    assert "The date is now" in prompt.turns[3].text


@pytest.mark.slow
async def test_a_refusal_as_too_long_compacts_and_continues(team):
    topic = team.private_topic()
    await team.ask(topic, DECISION)
    for number in range(6):
        last = await team.ask(topic, f"filler {number}. {BULK}")
    assert not await team.notes(topic, "summary")
    team.model.context_limit = last.input_tokens + 3000

    assert (await team.say(topic, "the last straw")).text == "Fine."

    attempts = [call for call in team.model.calls if call.question == "the last straw"]
    assert attempts[0].refused
    assert not attempts[-1].refused
    assert DECISION in attempts[-1].text
    assert await team.notes(topic, "summary")
    calls = len(team.model.calls)
    assert extends(await team.ask(topic, "and one more"), attempts[-1])
    assert len(team.model.calls) == calls + 1


async def test_a_step_after_a_refusal_still_has_its_tool_results(team):
    team.on("count the files", Use("list_files", repo=REPO), "Three.")
    team.model.context_limit = 10_000

    prompt = await team.ask(team.member(), "count the files")

    assert "README.md" in prompt.tool_results[0]
    assert [bool(call.refused) for call in team.model.calls_about("count the files")] == [True, False, False]


async def test_tool_results_larger_than_the_context_are_cut_and_keep_their_calls(team):
    team.install.repo.commit({"big.txt": f"{FILLER * 3}\n" * 400}, branch="big")
    read = Use("read_file", repo=REPO, path="big.txt", ref="big")
    team.on("read it all", [read, read], [read, read], "Read.")
    topic = team.private_topic()

    prompt = await team.ask(topic, "read it all")

    assert len(prompt.exchanges) == 4
    assert "Cut to fit" in prompt.tool_results[0]
    assert not any(call.refused for call in team.model.calls_about("read it all"))
    assert (await team.say(topic, "and now?")).text == "Fine."


async def test_a_question_that_cannot_fit_gets_a_notice(team):
    member = team.member()

    member.attach("document", "很长的日志\n".encode() * 6000, name="huge.log", caption="what is in here?")

    assert "too long" in (await member.next_message()).text


@pytest.mark.slow
async def test_the_answer_comes_even_if_no_summary_can_be_made(team):
    team.rules[SUMMARY] = Say("Half a summary", cut=True)
    topic = team.private_topic()

    for number in range(13):
        assert (await team.say(topic, f"unsummarized {number}. {BULK}")).text == "Fine."

    assert team.calls(SUMMARY, "unsummarized 0")
    assert not await team.notes(topic, "summary")


async def test_a_summary_is_kept_only_if_its_answer_succeeds(team):
    team.on("doomed", Say("Half an answer", cut=True))
    topic = team.private_topic()

    for number in range(13):
        await team.say(topic, f"doomed {number}. {BULK}")

    assert team.calls(SUMMARY, "doomed 0")
    assert not await team.notes(topic, "summary")


async def test_editing_a_summarized_message_rebuilds_the_summary(team):
    topic = team.private_topic()
    decided = topic.say("We decided on tabs.")
    await topic.next_message()
    await fill_until_summarized(team, topic, "about style")
    assert "tabs" in (await team.notes(topic, "summary"))[-1]

    await team.handled(topic.edit(decided, "We decided on spaces."))

    prompt = await team.ask(topic, "so which is it?")
    assert "We decided on spaces." in prompt.turns[1].text
    assert "tabs" not in prompt.text


async def test_records_are_committed_with_the_answer_and_a_todo_can_be_closed(team):
    decide = Use("record_discussion", kind="decision", text="Refunds go through the ledger")
    team.on(
        "settled", [decide, Use("record_discussion", kind="todo", text="Write the refund test")], "Noted."
    )
    member = team.member()
    todo = (await team.ask(member, "that is settled")).tool_results[1].split()[-1].rstrip(".")
    listing = (await team.say(member, "/memory")).text
    assert "Refunds go through the ledger" in listing
    assert "Write the refund test" in listing

    team.on("wrote it", Use("record_discussion", kind="done", text="The test is in", code=todo), "Good.")
    await team.ask(member, "I wrote it")

    assert "Write the refund test" not in (await team.say(member, "/memory")).text
    assert "Write the refund test" not in (await team.ask(member, "what is left?")).text


async def test_a_thread_can_be_related_only_to_one_in_the_same_place(team):
    member, other = team.member(), team.member()
    await team.ask(member, "about invoices")
    code = (await team.search(member, query="invoices")).split("thread ")[1][:6]
    team.on("connect", Use("record_discussion", kind="related", text="Invoices", code=code), "Done.")

    assert (await team.ask(member, "connect them")).tool_results[0].startswith("Recorded")
    assert "No thread here" in (await team.ask(other, "connect them too")).tool_results[0]


async def test_a_record_is_unseen_while_staged_and_gone_when_its_run_is_stopped(team):
    record = Use("record_discussion", kind="decision", text="Drop the old API")
    team.on("maybe drop it", record, Say("Recorded, then.", gate=asyncio.Event()))
    member = team.member()
    member.say("maybe drop it")
    await eventually(lambda: team.notes(member, "decision"))

    assert "nothing" in (await team.say(member, "/memory")).text
    await team.say(member, "/cancel")
    assert not await team.notes(member)
