import asyncio
import base64
import re

import pytest

from demo.model import Say, Use
from demo.standin import Answer, Hold
from tests.admin.client import operator
from tests.install import MEMBERS
from tests.opencode.bot import answer, answers, ask, progress_card, saying, sees, shows

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def run(command):
    return Use("bash", command=command, description="a command")


async def test_a_turn_shows_its_last_eight_tools_then_answers_and_lists_them_all_in_a_thread(bot, topic):
    gate = asyncio.Event()
    bot.model.on(
        "count to ten", [run(f"echo {n}") for n in range(1, 11)], Say("That is **ten**, all told.", gate=gate)
    )
    question = topic.say("count to ten")
    card = await progress_card(topic)
    await shows(topic, card, "✓ bash echo 10")
    await shows(topic, card, "That is")
    lines = card.text.splitlines()
    assert re.fullmatch(r"Working… \d+s", lines[0])
    assert lines[1] == "+2 more"
    assert [line.split()[-1] for line in lines[2:10]] == [str(n) for n in range(3, 11)]
    assert any(
        call.payload.get("message_thread_id") == topic.topic_id
        for call in bot.telegram.calls_to("sendChatAction")
    )

    gate.set()
    reply = await answer(topic, "That is ten, all told.")
    summary = await sees(topic, "10 tools")
    assert (reply.reply_to, summary.reply_to) == (question.id, reply.id)
    assert summary.text.count("✓ bash echo") == 10
    assert re.search(
        r"10 tools · \d+s · build · local/scripted-demo · context [1-9][\d,]+ tokens", summary.text
    )
    assert card.text.startswith("Done")
    assert card.buttons == []
    assert "already ended" in await topic.tap(card, "Cancel")
    await ask(topic, "/cancel", "Nothing is running")


async def test_messages_that_arrive_during_a_turn_are_sent_as_one_when_it_ends(bot, topic):
    gate = asyncio.Event()
    bot.model.on("a slow start", Say("Slow is done now.", gate=gate))
    await ask(topic, "/stream off", "Live text is off")
    topic.say("a slow start")
    card = await progress_card(topic)
    topic.say("held first")
    bot.seat(topic.topic_id, MEMBERS[0]).say("held second")
    await shows(topic, card, "2 messages will be sent after this turn")
    assert "Slow is" not in card.text
    assert not bot.model.calls_about("held first")

    gate.set()
    assert (await answer(topic, "Slow is done")).id < (await answer(topic, "Noted.")).id
    assert [call.question for call in bot.model.calls_about("held first")] == ["held first\nheld second"]


async def test_cancel_confirms_once_keeps_the_session_and_sends_what_was_held(bot, topic):
    bot.model.on("never finish", Say("I will not get to the end.", gate=asyncio.Event()))
    topic.say("never finish")
    card = await progress_card(topic)
    await bot.model.until(lambda: [call for call in bot.model.calls_about("never finish") if call.paused])
    await topic.tap(card, "Cancel")
    await topic.tap(card, "Cancel")
    topic.say("do this instead")
    await answer(topic, "Noted.")
    assert len(saying(topic, "Cancelled. The session is kept.")) == 1
    assert "never finish" in bot.model.calls_about("do this instead")[0].text

    topic.say("never finish, again")
    await bot.model.until(lambda: bot.model.calls_about("never finish, again"))
    topic.say("held through a cancel")
    topic.say("/cancel")
    await answer(topic, "Noted.")
    assert len(saying(topic, "Cancelled.")) == 2
    assert len(bot.model.calls_about("held through a cancel")) == 1


async def test_cancel_while_a_file_is_being_fetched_keeps_the_prompt_from_opencode(bot, topic):
    fetching = bot.telegram.inject("getFile", Hold())
    topic.attach("document", b"notes", name="notes.txt", caption="act on these notes")
    await fetching.reached.wait()
    await topic.tap(await progress_card(topic), "Cancel")
    fetching.released.set()
    await answer(topic, "Cancelled.")

    await ask(topic, "something else then", "Noted.")
    assert not [call for call in bot.model.calls if "act on these notes" in call.text]


async def test_a_message_does_not_overtake_a_command_by_joining_one_that_is_held(bot, topic):
    gate = asyncio.Event()
    bot.model.on("keep the session busy", Say("No longer busy.", gate=gate))
    topic.say("keep the session busy")
    card = await progress_card(topic)
    topic.say("held for any agent")
    topic.say("/agent nonesuch")
    topic.say("meant for that agent")
    await answer(topic, "This message was not sent")
    await shows(topic, card, "1 message will be sent")

    gate.set()
    await answer(topic, "Noted.")
    assert [call.question for call in bot.model.calls_about("for any agent")] == ["held for any agent"]


async def test_an_operator_sees_a_turn_and_can_cancel_it(bot, topic):
    bot.model.on("run until stopped", Say("On and on it goes.", gate=asyncio.Event()))
    topic.say("run until stopped")
    await bot.model.until(lambda: bot.model.calls_about("run until stopped"))
    team = await (await operator(bot.install)).workspace()
    [turn] = [each for each in await team.items("/opencode/turns") if each["topic_id"] == topic.topic_id]
    await team.post(f"/opencode/turns/{turn['id']}/cancel")
    await answer(topic, "Cancelled.")
    detail = await team.get(f"/opencode/turns/{turn['id']}")
    assert detail["state"] == "cancelled"
    assert ("opencode_prompt", "succeeded") in [(each["kind"], each["state"]) for each in detail["effects"]]
    assert (await team.send("POST", f"/opencode/turns/{turn['id']}/cancel")).status == 409


async def test_an_error_offers_retry_and_its_full_text_and_a_stale_retry_is_refused(bot, topic):
    complaint = "The key is wrong. " + "And here is why. " * 40 + "THE END"
    bot.model.inject("chat", Answer(401, {"error": {"message": complaint}}))
    notice = await ask(topic, "fail once", "The key is wrong.")
    assert notice.buttons == ["Retry", "Full output"]
    assert "THE END" not in notice.text
    await topic.tap(notice, "Full output")
    await shows(topic, notice, "THE END")
    await topic.tap(notice, "Show less")
    await topic.server.until(lambda: "THE END" not in notice.text)

    assert await topic.tap(notice, "Retry") == "Trying again."
    await answer(topic, "Noted.")
    assert "moved on" in await topic.tap(notice, "Retry")
    assert len(bot.model.calls_about("fail once")) == 2


async def test_a_new_session_forgets_the_old_one_and_its_retry(bot, topic):
    bot.model.inject("chat", Answer(401, {"error": {"message": "Refused."}}))
    notice = await ask(topic, "said in the old session", "Refused.")
    await ask(topic, "/newsession", "begins a new session")
    assert "moved on" in await topic.tap(notice, "Retry")
    await ask(topic, "said in the new session", "Noted.")
    assert "old session" not in bot.model.calls_about("said in the new session")[0].text


async def test_output_too_long_for_one_message_is_sent_whole_when_asked_for(bot, topic):
    bot.model.on("print a lot", run("seq 1500"), "Printed.")
    topic.say("print a lot")
    summary = await sees(topic, "1 tool ·")
    assert "\n1499\n" in summary.text
    assert "\n2\n" not in summary.text
    assert "below" in await topic.tap(summary, "Full output")
    await sees(topic, "\n2\n3\n")


async def test_a_long_paste_reaches_opencode_whole(bot, topic):
    paste = "a pasted log\n" + "0123456789" * 900
    topic.paste(paste)
    await answer(topic, "Noted.")
    assert [call.question for call in bot.model.calls_about("0123456789")] == [paste]


async def test_photos_files_and_voice_are_passed_on_and_none_breaks_the_session(bot, topic):
    topic.attach(
        "document", PIXEL, name="shot.png", media_type="image/png", caption="look at these", album="a"
    )
    topic.attach("document", "disk füll".encode(), name="app.log", album="a")
    topic.attach("document", b"PK\0\3", name="../../all.zip", media_type="application/zip", album="a")
    topic.attach("voice", b"OggS\0", media_type="audio/ogg", album="a")
    await answer(topic, "Noted.")
    [call] = bot.model.calls_about("look at these")
    assert len(call.images) == 1
    assert "disk füll" in call.question
    saved = sorted((bot.project / ".telegram-files").glob("*/*"), key=lambda path: path.name)
    assert [(path.name, path.read_bytes()) for path in saved] == [
        ("all.zip", b"PK\0\3"),
        ("voice.ogg", b"OggS\0"),
    ]
    assert all(str(path) in call.question for path in saved)

    topic.attach("document", name="huge.bin", size=25 * 2**20)
    await answer(topic, "20 MB at most")


async def test_the_model_and_the_agent_are_chosen_by_name_or_by_button(bot, topic):
    await ask(topic, "/model nonesuch", "no model like “nonesuch”")
    menu = await ask(topic, "/model", "Pick another")
    assert menu.buttons == ["local/scripted-demo", "local/second"]
    await topic.tap(menu, "local/second")
    await answer(topic, "the model is local/second")

    bot.model.on(
        "plan an edit", Use("write", filePath=str(bot.project / "plan.txt"), content="x"), "Only a plan."
    )
    topic.say("/agent  PLAN ")
    await ask(topic, "plan an edit", "Only a plan.")
    assert {call.body["model"] for call in bot.model.calls_about("plan an edit")} == {"second"}
    assert not (bot.project / "plan.txt").exists()
    described = await ask(topic, "/session", "Agent: plan")
    assert str(bot.project) in described.text
    assert "running on port" in (await ask(topic, "/status", "Model: local/second")).text


@pytest.mark.slow
async def test_no_message_text_reaches_temporal(bot, topic):
    bot.model.on("a private matter", run("echo private-output"), "A private answer.")
    topic.say("a private matter")
    await sees(topic, "1 tool ·")
    histories = [
        history for history in await bot.install.histories() if history.workflow_id.startswith("opencode_")
    ]
    recorded = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert b"advance_opencode_turn" in recorded
    assert b"private" not in recorded
    assert str(bot.project).encode() not in recorded
    assert "private" not in bot.install.output
    assert len(answers(topic, "A private answer.")) == 1
