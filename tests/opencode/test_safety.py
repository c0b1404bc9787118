"""OpenCode does nothing that the person believes it cannot, and the chat says what really happened."""

import asyncio

import pytest

from demo.model import Say, Use
from demo.standin import Answer
from tests.install import GROUP, STRANGER, eventually
from tests.opencode.bot import answer, ask, progress_card, saying, sees, shows
from tests.opencode.test_turns import run


def write(path, content="new\n"):
    return Use("write", filePath=str(path), content=content)


async def test_always_holds_for_one_session_until_it_is_revoked_and_never_in_plan(bot, topic):
    first, second, forbidden = (bot.project / f"always-{name}.txt" for name in ("a", "b", "c"))
    bot.model.on("write both files", [write(first), write(second)], write(first, "again\n"), "Both written.")
    card = await ask(topic, "write both files", "asks to edit a file")
    other_card = await answer(topic, "asks to edit a file")
    assert "Always allows every edit of any file in the project in this topic's session" in card.text
    await topic.tap(card, "Always")
    await answer(topic, "Both written.")
    await shows(topic, other_card, "Always allowed")
    assert (first.read_text(), second.read_text()) == ("again\n", "new\n")
    assert len(saying(topic, "asks to")) == 2

    bot.model.on("write the third", write(forbidden), "Tried the third.")
    neighbour = await bot.linked_topic(bot.project)
    await neighbour.tap(await ask(neighbour, "write the third", "asks to edit a file"), "Deny")
    await answer(neighbour, "refused")

    bot.model.on("write in plan", write(forbidden), run(f"echo x > {forbidden}"))
    topic.say("/agent plan")
    card = await ask(topic, "write in plan", "This turn is in Plan")
    assert card.buttons == ["Allow once", "Deny"]
    assert not {"write", "edit"} & set(bot.model.calls_about("write in plan")[0].tools)
    await topic.tap(card, "Deny")
    await answer(topic, "refused")
    await ask(topic, "/fix", "/fix runs as build, and this topic is in Plan")
    assert not forbidden.exists()

    overview = await ask(topic, "/session", "every edit of any file")
    assert "do not have access" in await bot.seat(topic.topic_id, STRANGER).tap(overview, "Revoke edit *")
    assert "Revoked" in await topic.tap(overview, "Revoke edit *")
    await topic.server.until(lambda: "Always allowed" not in overview.text)
    topic.say("/agent build")
    await topic.tap(await ask(topic, "write the third", "asks to edit a file"), "Deny")
    await answer(topic, "refused")


async def test_an_edit_counts_until_the_message_is_sent_and_again_for_retry(bot, topic):
    gate = asyncio.Event()
    bot.model.on("hold the queue", Say("The queue is free.", gate=gate))
    running = topic.say("hold the queue")
    card = await progress_card(topic)
    await bot.model.until(lambda: bot.model.calls_about("hold the queue"))
    waiting = topic.say("delete the prod branch")
    await shows(topic, card, "1 message will be sent")
    topic.edit(waiting, "delete the temp branch")
    topic.edit(running, "hold the queue")  # as when only its metadata changes
    topic.edit(running, "hold the queue, please")
    assert (await answer(topic, "came too late")).reply_to == running.id
    gate.set()
    await answer(topic, "Noted.")
    assert [call.question for call in bot.model.calls_about("delete the")][-1] == "delete the temp branch"
    assert not [call for call in bot.model.calls if "prod branch" in call.text]
    assert len(saying(topic, "too late")) == 1

    bot.model.inject("chat", Answer(401, {"error": {"message": "Refused."}}))
    failed = topic.say("drop the users table")
    notice = await answer(topic, "Refused.")
    topic.edit(failed, "drop the scratch table")
    await topic.tap(notice, "Retry")
    await answer(topic, "Noted.")
    assert bot.model.calls[-1].question == "drop the scratch table"


async def test_a_command_shows_its_exit_code_the_end_of_its_output_and_that_it_was_stopped(bot, topic):
    slow = Use("bash", command="seq 1e12 | tail -1", description="a command", timeout=50)
    bot.model.on("run the checks", slow, run("seq 500; exit 1"), "They failed.")
    topic.say("run the checks")
    for _ in range(2):
        await topic.tap(await answer(topic, "asks to run"), "Allow once")
    summary = await sees(topic, "2 tools")
    assert "✗ bash seq 1e12 | tail -1 (timed out)\n✗ bash seq 500; exit 1 (exit 1)" in summary.text
    assert "\n499\n500" in summary.text
    assert "\n2\n" not in summary.text

    bot.model.on("watch the log", run("seq 101 109; sleep 600"))
    await topic.tap(await ask(topic, "watch the log", "asks to run"), "Allow once")
    card = await progress_card(topic)
    await shows(topic, card, "105\n106\n107\n108\n109")
    assert "104" not in card.text
    await topic.tap(card, "Cancel")
    summary = await sees(topic, "1 tool ·")
    assert "⏹ bash seq 101 109; sleep 600 (cancelled)" in summary.text
    assert "108\n109" in summary.text
    assert "shell_metadata" not in summary.text


async def test_cards_are_denied_together_and_a_reply_denies_with_its_reason(bot, topic):
    bot.model.on("make two", [run("touch one"), run("touch two")])
    first = await ask(topic, "make two", "asks to run")
    second = await answer(topic, "asks to run")
    await topic.tap(first, "Deny")
    await shows(topic, second, "✗ Denied, together with the other request.")
    assert (await sees(topic, "2 tools")).text.count("(denied)") == 2

    bot.model.on("clean the cache", run("rm -r cache"), lambda call: call.tool_results[0])
    card = await ask(topic, "clean the cache", "To deny it with a reason, reply")
    await bot.install.idle()
    await bot.install.sql("DELETE FROM sent_messages WHERE message_id = $1", card.id)  # as if unconfirmed
    topic.say("use make clean instead", reply_to=card)
    assert "rejected permission" in (await answer(topic, "feedback: use make clean instead")).text
    await sees(topic, "✗ Denied: use make clean instead")  # a card with no known id cannot be edited
    assert not bot.model.calls_about("make clean")


@pytest.mark.slow
async def test_cards_overtake_edits_and_a_deleted_topic_or_a_failed_start_leaves_nobody_stuck(own_bot):
    bot = own_bot
    await bot.start(OPENCODE_MAX_INSTANCES=1, TELEGRAM_GROUP_MESSAGES_PER_MINUTE=20)
    topic = await bot.linked_topic(bot.machine.project("paced"))
    # All but the reserve of the group's edits are used up, for longer than this test takes.
    used_up = "array_fill(extract(epoch FROM now())::float8 + 3600, ARRAY[17])"
    await bot.install.sql(f"UPDATE pace SET recent_edits = {used_up} WHERE chat_id = $1", GROUP)
    bot.model.on("fifteen steps", *(run(f"true {number}") for number in range(15)), "All fifteen ran.")
    topic.say("fifteen steps")
    for _ in range(15):
        await topic.tap(await answer(topic, "asks to run"), "Allow once")
    await answer(topic, "All fifteen ran.")
    await sees(topic, "Done ·")
    assert not saying(topic, "Allowed once")
    await bot.install.sql("UPDATE pace SET recent = '{}'")

    bot.model.on("wait for me", run("touch never"))
    await ask(topic, "wait for me", "asks to run")
    topic.delete_topic()
    folder = bot.machine.project("misconfigured")
    other = await bot.linked_topic(folder)
    await sees(bot.general, "The topic paced was deleted")
    assert "paced: wait for me" in (await ask(bot.general, "/sessions", "Kept")).text
    await eventually(lambda: [each.folder for each in bot.instances()] == [folder])

    folder.rename(away := folder.with_name("moved-away"))
    await bot.instances()[0].stop()
    notice = await sees(other, "could not be kept running")
    await ask(other, "sent while it is down", "not a folder")
    away.rename(folder)
    await other.tap(notice, "Restart")
    await other.tap(await answer(other, "running again"), "Send it again")
    await answer(other, "Noted.")
    assert len(bot.model.calls_about("sent while it is down")) == 1
