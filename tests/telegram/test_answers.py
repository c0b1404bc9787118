"""The form in which an answer arrives, and what is recorded when it cannot."""

import asyncio

from demo.model import Say
from demo.standin import HangUp
from demo.telegram import refusal
from tests.install import GROUP, OWNER, eventually

TABLE = "| Step | Where |\n|---|---|\n| Tax | cart.py |\n\n<b>raw</b> [dev](http://localhost:3000)"


def to(seat):
    return lambda call: call["chat_id"] == seat.chat_id


async def test_only_an_answer_with_a_table_is_rich_and_markup_stays_text(repodesk):
    member = repodesk.member()
    repodesk.model.on("form: prose", "# Title\n\nSee http://localhost:3000 and **this**.")
    repodesk.model.on("form: table", TABLE)
    member.say("form: prose")
    prose = await member.next_message()
    assert (prose.blocks, prose.links) == (None, [])
    assert prose.text == "Title\n\nSee http://localhost:3000 and this."
    member.say("form: table")
    table = await member.next_message()
    assert (table.blocks[0]["type"], table.links) == ("table", [])
    assert "<b>raw</b>" in table.text and "http://localhost:3000" in table.text
    assert member.bot_messages == [prose, table]


async def test_a_workspace_chooses_rich_answers_or_none_and_control_messages_stay_plain(repodesk):
    member = repodesk.member()
    repodesk.model.on("form: always", "# Title")
    repodesk.model.on("form: never", TABLE)
    try:
        await repodesk.sql("UPDATE workspaces SET rich_messages = 'on'")
        member.say("form: always")
        assert (await member.next_message()).blocks[0]["type"] == "heading"
        member.say("/help")
        assert (await member.next_message()).blocks is None
        await repodesk.sql("UPDATE workspaces SET rich_messages = 'off'")
        member.say("form: never")
        assert (await member.next_message()).blocks is None
    finally:
        await repodesk.sql("UPDATE workspaces SET rich_messages = NULL")


async def test_a_rejected_rich_answer_goes_as_text_and_an_uncertain_one_does_not(repodesk):
    member, telegram = repodesk.member(), repodesk.telegram
    repodesk.model.on("form: fallback", TABLE)
    telegram.inject("sendRichMessage", refusal("Bad Request: RICH_MESSAGE_INVALID", when=to(member)))
    member.say("form: fallback, rejected")
    answer = await member.next_message()
    assert answer.blocks is None and "cart.py" in answer.text

    telegram.inject("sendRichMessage", HangUp(after=True, when=to(member)))
    member.say("form: fallback, uncertain")
    arrived, notice = await member.next_message(), await member.next_message()
    assert arrived.blocks and notice.buttons == ["Send again"]
    await repodesk.idle()
    assert member.bot_messages == [answer, arrived, notice]


async def test_five_thousand_emoji_are_split_and_a_longer_answer_becomes_a_file(repodesk):
    member = repodesk.member()
    long = "\n\n".join(f"Paragraph {number}. " + "word " * 100 for number in range(50))
    repodesk.model.on("form: emoji", "😀" * 5000)
    repodesk.model.on("form: long", long)
    member.say("form: emoji")
    assert "".join([(await member.next_message()).text for _ in range(3)]) == "😀" * 5000
    member.say("form: long")
    opening, file = await member.next_message(), (await member.next_message()).file
    assert opening.text.startswith("Paragraph 0.")
    assert (file.name, file.content.decode().strip()) == ("answer.md", long.strip())


async def test_an_answer_to_someone_who_blocked_the_bot_is_tried_once_and_shows_in_status(repodesk):
    member, gate = repodesk.member(), asyncio.Event()
    repodesk.model.on("fate: blocked", Say("Too late now.", gate=gate))
    member.say("fate: blocked")
    await repodesk.model.until(lambda: repodesk.model.calls_about("fate: blocked"))
    member.block_bot()
    gate.set()
    await repodesk.idle()
    assert len(repodesk.telegram.calls_to("sendMessage", member.chat_id)) == 1
    member.block_bot(False)
    member.say("/status")
    assert "could not be sent: I was blocked" in (await member.next_message()).text


async def test_an_answer_whose_topic_was_deleted_is_offered_in_general(repodesk, in_topic):
    general, gate = repodesk.group.seat(OWNER), asyncio.Event()
    repodesk.model.on("fate: topic", Say("Homeless answer.", gate=gate))
    in_topic.say("/ask fate: topic")
    await repodesk.model.until(lambda: repodesk.model.calls_about("fate: topic"))
    in_topic.delete_topic()
    gate.set()
    [notice] = await eventually(lambda: [m for m in general.bot_messages if "closed or deleted" in m.text])
    assert await general.tap(notice, "Send it here") == "Sending it again."
    assert await general.tap(notice, "Send it here") == "It has already been sent again."
    await repodesk.idle()
    sends = [
        c for c in repodesk.telegram.calls_to("sendMessage", GROUP) if c.payload["text"] == "Homeless answer."
    ]
    assert [call.error for call in sends] == ["Bad Request: message thread not found", None]
    for message in general.bot_messages:
        message.read = True


async def test_an_answer_arrives_though_its_question_was_deleted(repodesk, in_topic):
    repodesk.model.on("fate: deleted question", "Still here.")
    in_topic.say("/ask fate: deleted question").deleted = True
    answer = await in_topic.next_message()
    assert (answer.text, answer.reply_to) == ("Still here.", None)
