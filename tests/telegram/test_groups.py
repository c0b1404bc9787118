"""When the bot speaks in a group, where, and what it takes as context."""

import asyncio

import pytest

from demo.model import Say
from tests.install import OWNER

TABLE = "| Step | Where |\n|---|---|\n| Rounding | money.py |"


async def test_the_bot_answers_only_when_mentioned_replied_to_or_commanded(repodesk, in_topic):
    bot = repodesk.telegram.bot_username
    repodesk.model.on("group: asked", "Answered.")
    for chatter in ("group: chatter", "/ask@OtherBot group: chatter", f"@{bot}2 group: chatter", "/theirs"):
        in_topic.say(chatter)
    asked = [in_topic.say(f"@{bot.lower()}, group: asked"), in_topic.say(f"/ASK@{bot.upper()} group: asked")]
    answers = [await in_topic.next_message(), await in_topic.next_message()]
    asked.append(in_topic.say("group: asked again", reply_to=answers[0]))
    await in_topic.next_message()
    await repodesk.idle()
    assert [answer.reply_to for answer in in_topic.bot_messages] == [question.id for question in asked]
    assert not repodesk.model.calls_about("group: chatter")


async def test_it_answers_in_general_and_in_a_topic_of_a_private_chat(repodesk):
    repodesk.model.on("group: where", "Right here.")
    general = repodesk.group.seat(repodesk.member().user_id)
    question = general.say("/ask group: where")
    await repodesk.telegram.until(lambda: [m for m in general.bot_messages if m.reply_to == question.id])
    general.bot_messages[-1].read = True
    in_private_topic = repodesk.telegram.private(general.user_id, topic_id=77)
    in_private_topic.say("group: where")
    assert (await in_private_topic.next_message()).text == "Right here."
    to_thread_one = {
        call.method for call in repodesk.telegram.calls if call.payload.get("message_thread_id") == 1
    }
    assert to_thread_one <= {"sendChatAction"}  # which shows in General only so


async def test_an_anonymous_administrator_is_asked_to_speak_as_themselves(repodesk, in_topic):
    repodesk.group.anonymous_admin(in_topic.topic_id).say("/ask group: anonymous")
    assert "as yourself" in (await in_topic.next_message()).text
    assert not repodesk.model.calls_about("group: anonymous")


async def test_an_edit_changes_the_history_and_starts_no_run(repodesk):
    member = repodesk.telegram.private(repodesk.member().user_id, topic_id=78)
    repodesk.model.on("edit:", "Noted.")
    question = member.say("/ask edit: the port is 80")
    await member.next_message()
    member.edit(question, "/ask edit: the port is 8080 really")
    member.say("edit: which port?")
    await member.next_message()
    _, second = repodesk.model.calls_about("edit:")
    assert "edit: the port is 8080 really" in second.text and "/ask edit" not in second.text
    assert second.text.count("the port is") == 1


async def test_a_reply_brings_the_message_and_its_quoted_part(repodesk, in_topic):
    repodesk.model.on("reply: why", "Because.")
    theirs = repodesk.group.seat(666, in_topic.topic_id).say("The deploy failed. Disk is full.")
    in_topic.say("/ask reply: why", reply_to=theirs, quote="Disk is full")
    await in_topic.next_message()
    [call] = repodesk.model.calls_about("reply: why")
    assert "The deploy failed." in call.question and call.question.count("Disk is full") == 2


async def test_a_reply_to_a_rich_answer_brings_it_even_if_telegram_leaves_out_its_content(repodesk):
    member = repodesk.member()
    repodesk.model.on("reply: table", TABLE)
    repodesk.model.on("reply: rich", "I see.")
    member.say("reply: table")
    rich = await member.next_message()
    member.say("reply: rich, with blocks", reply_to=rich)
    await member.next_message()
    rich.blocks, rich.text = None, ""
    member.say("reply: rich, bare", reply_to=rich)
    await member.next_message()
    assert ["money.py" in call.question for call in repodesk.model.calls_about("reply: rich")] == [True, True]


@pytest.mark.slow
async def test_a_group_that_becomes_a_supergroup_keeps_its_link_its_history_and_its_answer(install):
    group, gate = install.telegram.group(-4001), asyncio.Event()
    owner = group.seat(OWNER)
    server = await install.start(TELEGRAM_CHAT_ID=-4001)
    install.model.on("before", Say("Sent across the move.", gate=gate))
    install.model.on("after", "Still linked.")
    owner.say("/ask before")
    await install.model.until(lambda: install.model.calls)
    group.migrate(-1004001, announce=False)
    gate.set()
    assert (await owner.next_message()).text == "Sent across the move."

    await server.stop()
    await install.start(TELEGRAM_CHAT_ID=-4001)
    owner.say("/ask after")
    assert (await owner.next_message()).text == "Still linked."
    group.migrate(-1004002)
    owner.say("/ask after an announced move")
    assert (await owner.next_message()).text == "Still linked."
    places = await install.sql("SELECT chat_id FROM messages UNION SELECT chat_id FROM threads")
    assert [chat_id for (chat_id,) in places] == [-1004002]
