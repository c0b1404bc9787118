"""Telegram's flood limits are kept, by several workers together, and a 429 costs no message."""

import asyncio
from itertools import pairwise

import pytest

from demo.model import Say
from demo.telegram import too_many_requests
from tests.install import GROUP, OWNER, eventually

REAL_PACE = {
    "TELEGRAM_SEND_INTERVAL_MS": None,
    "TELEGRAM_CHAT_INTERVAL_MS": None,
    "TELEGRAM_GROUP_MESSAGES_PER_MINUTE": None,
}


async def held_chats(install):
    rows = await install.sql("SELECT chat_id FROM pace WHERE held_until > extract(epoch FROM now())")
    return {chat_id for (chat_id,) in rows}


async def test_a_429_in_the_middle_of_a_stream_holds_that_chat_alone_and_one_answer_arrives(repodesk):
    limited, other, telegram, gate = repodesk.member(), repodesk.member(), repodesk.telegram, asyncio.Event()
    flood = too_many_requests(600, when=lambda call: call["chat_id"] == limited.chat_id and "text" in call)
    telegram.inject("sendMessageDraft", flood)
    repodesk.model.on("pace: limited", Say("One final answer.", gate=gate))
    repodesk.model.on("pace: other", "Not held.")
    limited.say("pace: limited")
    await eventually(lambda: held_chats(repodesk))
    other.say("pace: other")
    assert (await other.next_message()).text == "Not held."

    [(lifted,)] = await repodesk.sql(
        "UPDATE pace SET held_until = extract(epoch FROM now()) + 1 WHERE chat_id = $1 RETURNING held_until",
        limited.chat_id,
    )
    gate.set()
    await repodesk.idle()
    assert [message.text for message in limited.bot_messages] == ["One final answer."]
    assert limited.bot_messages[0].date >= int(lifted)


async def test_messages_wait_out_a_429_and_keep_their_order(repodesk):
    member, telegram = repodesk.member(), repodesk.telegram
    telegram.inject("sendMessage", too_many_requests(2, when=lambda call: call["chat_id"] == member.chat_id))
    for number in range(4):
        member.say(f"/nothing{number}")
    for number in range(4):
        assert f"/nothing{number}" in (await member.next_message()).text
    refused, first, *rest = telegram.calls_to("sendMessage", member.chat_id)
    assert first.at - refused.at >= 2 and len(rest) == 3


@pytest.mark.slow
async def test_two_workers_keep_the_limits_together_and_hear_a_stop(install):
    telegram = install.telegram
    telegram.flood.enforced = True
    install.env |= REAL_PACE
    await install.run("migrate")
    await asyncio.gather(install.start("api"), install.start("worker"), install.start("worker"))

    talker, crowd = install.member(), [install.member() for _ in range(35)]
    for number in range(7):
        talker.say(f"/nothing{number}")
    for member in crowd:
        member.say("/nothing")
    for number in range(7):
        assert f"/nothing{number}" in (await talker.next_message()).text
    await install.idle()
    assert [len(member.bot_messages) for member in crowd] == [1] * 35
    assert talker.bot_messages[-1].at - talker.bot_messages[0].at > 3
    assert telegram.flood.refusals == 0

    install.model.on("endless", Say("Never to be finished.", gate=asyncio.Event()))
    talker.say("endless")
    await telegram.until(lambda: talker.draft and talker.draft.text)
    talker.stop()
    await install.model.until(lambda: install.model.calls_about("endless")[0].abandoned)

    for member in crowd[:3]:
        telegram.flood.hold(member.chat_id, 4)
        member.say("/nothing")
    await eventually(lambda: holds_the_bot(install))
    crowd[3].say("/nothing")
    await telegram.until(lambda: all(len(member.bot_messages) == 2 for member in crowd[:4]))
    first_refusal = next(call for call in telegram.calls if call.error)
    assert crowd[3].bot_messages[1].at - first_refusal.at > 2.5


async def holds_the_bot(install):
    return 0 in await held_chats(install)


@pytest.mark.slow
async def test_the_settings_space_messages_limit_a_group_and_turn_rich_answers_on(install):
    await install.start(
        TELEGRAM_SEND_INTERVAL_MS=" 300 ", TELEGRAM_GROUP_MESSAGES_PER_MINUTE=2, TELEGRAM_RICH_MESSAGES="On"
    )
    in_group, members = install.group.seat(OWNER), [install.member() for _ in range(3)]
    for _ in range(3):
        in_group.say("/help")
    install.model.on("hello", "Hello.")
    await in_group.next_message(), await in_group.next_message()
    for member in members:
        member.say("hello")
    answers = sorted([await member.next_message() for member in members], key=lambda answer: answer.at)
    assert all(answer.blocks for answer in answers)
    assert all(later.at - earlier.at > 0.15 for earlier, later in pairwise(answers))
    assert len(install.telegram.calls_to("sendMessage", GROUP)) == 2
    assert len(await install.sql("SELECT FROM deliveries WHERE state = 'pending' AND chat_id < 0")) == 1
