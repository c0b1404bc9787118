"""Drafts while an answer is written, and stopping it."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from demo.model import Say, Use
from demo.standin import Hold
from demo.telegram import refusal, too_many_requests
from models.chat.drafts import showable
from tests.install import GROUP, REPO

ALWAYS = 10**6


def to(seat):
    return lambda call: call["chat_id"] == seat.chat_id


async def drafted(repodesk, member, words):
    return await repodesk.telegram.until(lambda: member.draft and words in member.draft.text and member.draft)


async def test_the_placeholder_then_drafts_under_one_id_then_the_answer(repodesk):
    member, begin, finish = repodesk.member(), asyncio.Event(), asyncio.Event()
    unread = "[other.py:9](https://github.com/acme/shop/blob/main/other.py#L9)"

    async def read(_):
        await begin.wait()
        return Say(reasoning="private thought", uses=[Use("read_file", repo=REPO, path="shop/cart.py")])

    text = f"See shop/cart.py:1 and {unread} for it. " + "more words " * 20
    repodesk.model.on("live: cited", read, Say(text, gate=finish))
    member.say("live: cited")
    placeholder = await repodesk.telegram.until(lambda: member.draft)
    assert (placeholder.text, placeholder.can_stop) == ("", True)
    begin.set()
    draft = await drafted(repodesk, member, "for it")
    [link] = [entity["url"] for entity in draft.entities if "url" in entity]
    assert link.endswith("/shop/cart.py#L1")
    finish.set()
    assert (await member.next_message()).links == [link]
    await repodesk.idle()
    assert member.draft is None
    assert {draft.id for draft in member.drafts} == {placeholder.id}
    assert not any("thought" in draft.text or REPO in draft.text for draft in member.drafts)


async def test_drafts_keep_their_interval_and_end_after_three_failures(repodesk):
    member, telegram = repodesk.member(), repodesk.telegram
    telegram.inject("sendMessageDraft", refusal("Bad Request: no", times=ALWAYS, when=to(member)))
    repodesk.model.on("live: failing", Say("word " * 45, pace=0.1))
    member.say("live: failing")
    answer = await member.next_message()
    _, first_text, second_text = telegram.calls_to("sendMessageDraft", member.chat_id)
    assert second_text.at - first_text.at > 0.5
    assert answer.text == ("word " * 45).strip()


async def test_a_draft_that_hangs_does_not_hold_up_the_answer(repodesk):
    member, gate = repodesk.member(), asyncio.Event()
    hung = repodesk.telegram.inject("sendMessageDraft", Hold(when=to(member)))
    repodesk.model.on("live: hung", Say("All the same.", gate=gate))
    member.say("live: hung")
    await hung.reached.wait()
    gate.set()
    assert (await member.next_message()).text == "All the same."


async def test_a_draft_is_given_up_after_two_seconds_and_the_next_is_shown(repodesk):
    member = repodesk.member()
    repodesk.telegram.inject("sendMessageDraft", Hold(when=to(member)))
    repodesk.model.on("live: timeout", Say("Shown in the end.", gate=asyncio.Event()))
    member.say("live: timeout")
    member.stop(draft := await drafted(repodesk, member, "Shown"))
    await repodesk.idle()
    assert draft.at - repodesk.telegram.calls_to("sendMessageDraft", member.chat_id)[0].at > 1


async def test_someone_removed_during_a_run_sees_no_more_of_it(repodesk):
    member, gate = repodesk.member(), asyncio.Event()
    repodesk.model.on("live: removed", Say("open " * 20 + "closed " * 18, gate=gate, pace=0.06))
    member.say("live: removed")
    await drafted(repodesk, member, "open")
    await repodesk.sql("DELETE FROM members WHERE user_id = $1", member.user_id)
    await repodesk.model.until(lambda: repodesk.model.calls_about("live: removed")[0].paused)
    gate.set()
    await repodesk.idle()
    assert not any("closed closed" in shown.text for shown in [*member.drafts, *member.bot_messages])


async def test_a_group_gets_typing_and_the_answer_but_no_draft(repodesk, in_topic):
    gate = asyncio.Event()
    repodesk.model.on("live: group", Say("For the group.", gate=gate))
    question = in_topic.say("/ask live: group")
    await repodesk.telegram.until(lambda: in_topic.chat.is_typing(in_topic.topic_id))
    gate.set()
    assert (await in_topic.next_message()).reply_to == question.id
    assert not repodesk.telegram.calls_to("sendMessageDraft", GROUP)


async def test_a_run_that_nobody_waits_for_shows_its_answer_only(repodesk):
    member, first = repodesk.member(), asyncio.Event()
    repodesk.model.on("live: ahead", Say("The one ahead.", gate=first))
    repodesk.model.on("live: unattended", Say("Only the final answer.", pace=0.2))
    member.say("live: ahead")
    ahead = await drafted(repodesk, member, "The")
    await repodesk.telegram.confirmed(member.say("live: unattended").update_id)
    await repodesk.sql(
        "UPDATE runs SET final_only = true WHERE state = 'queued' AND chat_id = $1", member.chat_id
    )
    first.set()
    await repodesk.idle()
    assert len(member.bot_messages) == 2 and {draft.id for draft in member.drafts} == {ahead.id}


async def test_stop_is_bound_to_its_chat_topic_and_draft(repodesk):
    member, other, telegram = repodesk.member(), repodesk.member(), repodesk.telegram
    repodesk.model.on("stop: bound", Say("Never to be finished.", gate=asyncio.Event()))
    member.say("stop: bound")
    draft = await drafted(repodesk, member, "Never")
    right = {"chat": member.chat.json(), "draft_id": draft.id}
    for wrong in ({"chat": other.chat.json()}, {"message_thread_id": 9}, {"draft_id": draft.id + 1}):
        telegram.push({"stopped_message_generation": right | wrong})
    member.say("/status")
    assert "Running" in (await member.next_message()).text

    member.stop(draft)
    [call] = repodesk.model.calls_about("stop: bound")
    await repodesk.model.until(lambda: call.abandoned)
    await repodesk.idle()
    assert len(member.bot_messages) == 1


async def test_cancel_cuts_the_stream_in_a_paused_workspace_and_confirms_once(repodesk):
    member = repodesk.member()
    repodesk.model.on("stop: paused", Say("Never to be finished.", gate=asyncio.Event()))
    member.say("stop: paused")
    await drafted(repodesk, member, "Never")
    try:
        await repodesk.sql("UPDATE workspaces SET paused = true")
        member.say("/cancel")
        await repodesk.model.until(lambda: repodesk.model.calls_about("stop: paused")[0].abandoned)
        await repodesk.idle()
    finally:
        await repodesk.sql("UPDATE workspaces SET paused = false")
    assert ([message.text for message in member.bot_messages], member.draft) == (["Stopped."], None)


async def test_stop_withdraws_an_answer_that_has_not_left(repodesk):
    member, gate = repodesk.member(), asyncio.Event()
    flood = repodesk.telegram.inject("sendMessage", too_many_requests(1, times=ALWAYS, when=to(member)))
    repodesk.model.on("stop: unsent", Say("Withdrawn answer.", gate=gate))
    repodesk.model.on("stop: afterwards", "Next answer.")
    member.say("stop: unsent")
    await repodesk.telegram.until(lambda: member.draft)
    gate.set()
    await flood.reached.wait()
    await repodesk.telegram.confirmed(member.stop())
    flood.times = 0
    member.say("stop: afterwards")
    await member.next_message()
    await repodesk.idle()
    assert [message.text for message in member.bot_messages] == ["Next answer."]


@given(
    st.integers(0, 60), st.sampled_from(["[a.py:9](https://g.com/blob/x/a.py#L9)", "https://g.com/a.py#L9"])
)
def test_no_part_of_an_unfinished_link_is_shown(length, link):
    assert "g.com" not in showable("See " + link[: min(length, len(link) - 1)])


def test_a_long_draft_shows_its_end_and_code_stays_code():
    shown = showable("Intro\n```python\n" + "x = 1\n" * 2000 + "last = 2")
    assert shown.startswith("…\n\n```python\nx = 1\n") and shown.endswith("last = 2") and len(shown) < 3100
