"""Hidden links, code formatting, forwards with their comment, and a mention added by an edit."""

import asyncio
import re

from hypothesis import given
from hypothesis import strategies as st

from demo.model import Say
from infra.telegram.entities import with_entities
from models.chat.pieces import join_cut

PULL = "https://github.com/acme/shop/pull/7"
LINK = {"type": "text_link", "url": PULL}
NOON = 1_700_049_600  # 2023-11-15 12:00 UTC


def mention(repodesk):
    return f"@{repodesk.telegram.api.bot['username']}"


async def test_a_link_behind_words_and_code_formatting_reach_the_model(repodesk, in_topic):
    repodesk.model.on("marks: look", "Seen.")
    theirs = in_topic.say("it broke in that run", marks={"that run": LINK | {"url": "https://ci.example/9"}})
    marks = {"this PR": LINK, "a*b": {"type": "code"}, "x = 1\n  y": {"type": "pre", "language": "py"}}
    in_topic.say("/ask marks: look 😀 at this PR, a*b in x = 1\n  y please", reply_to=theirs, marks=marks)
    await in_topic.next_message()
    [call] = repodesk.model.calls_about("marks: look")
    assert f"look 😀 at [this PR]({PULL}), `a*b` in \n```py\nx = 1\n  y\n```\n please" in call.question
    assert "[that run](https://ci.example/9)" in call.question


async def test_a_comment_and_its_forwards_are_one_request_with_authors_and_dates(repodesk, in_topic):
    for seat, address in ((repodesk.member(), ""), (in_topic, f"{mention(repodesk)} ")):
        comment = f"together: who is right in {seat.chat_id}?"
        repodesk.model.on(comment, "One answer.")
        seat.say(address + comment)
        seat.forward("It is the cache.", "Ops", NOON)
        seat.forward("No, see the fix.", "Support", NOON + 60, marks={"the fix": LINK})
        seat.forward("/cancel it", "Ops", NOON + 120)
        assert (await seat.next_message()).text == "One answer."
        await repodesk.idle()
        [call] = repodesk.model.calls_about(comment)
        assert re.findall("forwarded message from (.*):", call.question) == [
            "Ops, 2023-11-15 12:00 UTC",
            "Support, 2023-11-15 12:01 UTC",
            "Ops, 2023-11-15 12:02 UTC",
        ]
        assert f"[the fix]({PULL})" in call.question and len(seat.bot_messages) == 1


async def test_forwards_that_arrive_after_their_comment_was_begun_still_get_one_answer(repodesk):
    member, never = repodesk.member(), asyncio.Event()
    repodesk.model.on(
        "late: why", lambda call: "With both." if "second" in call.question else Say("A guess.", gate=never)
    )
    comment = member.say("late: why")
    await repodesk.model.until(lambda: repodesk.model.calls_about("late: why"))
    for number, text in enumerate(("first", "second"), 900):
        origin = {"type": "channel", "chat": {"id": -5, "title": "Alerts"}, "date": NOON}
        sent = member.chat.message_json(comment) | {"message_id": number, "text": text}
        repodesk.telegram.push({"message": sent | {"forward_origin": origin}})
    assert (await member.next_message()).text == "With both."
    await repodesk.idle()
    last = repodesk.model.calls_about("late: why")[-1]
    assert last.text.count("late: why") == 1 and last.question.count("from Alerts") == 2
    assert len(member.bot_messages) == 1


async def test_a_forward_sent_later_is_a_request_of_its_own(repodesk):
    member = repodesk.member()
    repodesk.model.on("apart:", "Answered.")
    question = member.say("apart: a question")
    sent = member.chat.message_json(question) | {"message_id": 900, "text": "apart: news"}
    later = {"date": question.date + 60, "forward_origin": {"type": "hidden_user", "sender_user_name": "Ops"}}
    repodesk.telegram.push({"message": sent | later})
    await member.next_message(), await member.next_message()
    assert sorted("Ops" in call.question for call in repodesk.model.calls_about("apart:")) == [False, True]


async def test_a_mention_added_by_an_edit_is_answered_once_and_only_if_recent(repodesk, in_topic):
    repodesk.model.on("forgot:", "Here I am.")
    old = in_topic.say("forgot: last week")
    old.date -= 3600
    in_topic.edit(old, f"{mention(repodesk)} forgot: last week")
    message = in_topic.say("forgot: where is tax?")
    in_topic.edit(message, f"{mention(repodesk)} forgot: where is tax?")
    assert (await in_topic.next_message()).reply_to == message.id
    await repodesk.telegram.confirmed(in_topic.edit(message, f"{mention(repodesk)} forgot: where is VAT?"))
    await repodesk.idle()
    assert len(repodesk.model.calls_about("forgot:")) == len(in_topic.bot_messages) == 1


async def test_captured_talk_keeps_its_links_and_the_authors_of_its_forwards(repodesk, in_topic):
    in_topic.say("/capture on")
    await in_topic.next_message()
    in_topic.say("captured: see this PR", marks={"this PR": LINK})
    in_topic.forward("captured: ship it", "Ops", NOON)
    in_topic.say("/capture off")
    await in_topic.next_message()
    kept = await repodesk.sql("SELECT text FROM messages WHERE text LIKE '%captured:%' ORDER BY seq")
    assert [text for (text,) in kept] == [
        f"captured: see [this PR]({PULL})",
        "A forwarded message from Ops, 2023-11-15 12:00 UTC: captured: ship it",
    ]


async def test_an_unknown_command_that_mentions_the_bot_is_not_met_with_silence(repodesk, in_topic):
    in_topic.say(f"/login is broken {mention(repodesk)}")
    assert "I do not know /login" in (await in_topic.next_message()).text


def test_a_code_block_that_telegram_cut_in_two_is_one_block_again():
    halves = [with_entities(half, [{"type": "pre", "offset": 0, "length": 3}]) for half in ("abc", "def")]
    assert join_cut(*halves) == "```\nabcdef\n```\n"


@given(*[st.text("a😀é \n", min_size=size) for size in (0, 1, 0)])
def test_an_entity_is_placed_by_utf_16_units(before, inner, after):
    offset, length = (len(part.encode("utf-16-le")) // 2 for part in (before, inner))
    marked = with_entities(before + inner + after, [LINK | {"offset": offset, "length": length}])
    assert marked == f"{before}[{inner}]({PULL}){after}"
