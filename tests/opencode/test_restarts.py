"""Crashes, restarts and limits. Starting OpenCode is costly, so each test tells a longer story."""

import asyncio
import os
import re
import signal

import pytest
from temporalio.client import Client

from demo.model import Say
from demo.standin import Answer
from models.jobs import workflow_id
from tests.install import MEMBERS, eventually
from tests.opencode.bot import answer, answers, ask, progress_card, saying, sees, shows
from tests.opencode.machine import free_ports, is_alive
from tests.opencode.test_turns import run


async def paused(bot, about):
    await bot.model.until(lambda: [call for call in bot.model.calls_about(about) if call.paused], 120)


@pytest.mark.slow
async def test_killing_repodesk_mid_turn_gives_one_prompt_and_one_answer_and_a_card_outlives_a_restart(
    own_bot,
):
    bot, gate = own_bot, asyncio.Event()
    bot.model.on("outlive a kill", Say("Still here after it.", gate=gate))
    bot.model.on("outlive a stop", run("touch survived"), "Ran after the restart.")
    await bot.start()
    topic = bot.seat()
    bot.install.group.topics[topic.topic_id].name = "Made by hand"
    topic.say("outlive a kill")
    await paused(bot, "outlive a kill")
    card = await progress_card(topic)
    await bot.install.idle()
    [instance] = bot.instances()
    assert instance.folder == bot.base / "made-by-hand"

    await bot.process.kill()
    gate.set()
    topic.say("outlive a stop")
    await bot.start()
    await answer(topic, "Still here after it.")
    await shows(topic, card, "Done")
    request = await answer(topic, "asks to run a command")

    await bot.install.idle()
    await bot.process.stop()
    await bot.start(HANDLE_GENERAL_TOPIC="false")
    bot.general.say("chatter in General")
    await topic.tap(request, "Allow once")
    await answer(topic, "Ran after the restart.")
    assert [each.pid for each in bot.instances()] == [instance.pid]
    assert len(bot.model.calls_about("outlive a kill")) == 1
    assert not bot.general.bot_messages
    assert len(answers(topic, "Still here")) == len(saying(topic, "asks to run")) == 1

    await bot.process.stop()
    assert not is_alive(instance.pid)


@pytest.mark.slow
async def test_freezing_repodesk_past_its_heartbeat_gives_one_prompt_and_one_answer(bot, topic):
    gate = asyncio.Event()
    bot.model.on("outlive a freeze", Say("Thawed out.", gate=gate))
    topic.say("outlive a freeze")
    await paused(bot, "outlive a freeze")
    await progress_card(topic)
    await bot.install.idle()
    ((turn_id,),) = await bot.install.sql("SELECT id FROM opencode_turns WHERE topic_id = $1", topic.topic_id)
    client = await Client.connect(bot.install.env["TEMPORAL_ADDRESS"])

    async def is_given_up_on():
        described = await client.get_workflow_handle(workflow_id("opencode_turn", turn_id)).describe()
        return any(step.attempt > 1 for step in described.raw_description.pending_activities)

    bot.process.signal(signal.SIGSTOP)
    try:
        await eventually(is_given_up_on)
        gate.set()
    finally:
        bot.process.signal(signal.SIGCONT)

    await answer(topic, "Thawed out.")
    await ask(topic, "/session", "Folder")
    assert len(bot.model.calls_about("outlive a freeze")) == len(answers(topic, "Thawed out.")) == 1


@pytest.mark.slow
async def test_killing_opencode_mid_turn_ends_its_commands_and_retry_continues_the_session(bot, topic):
    await ask(topic, "remember the word medlar", "Noted.")
    lasting = run("(setsid sleep 777 & echo $! > detached.pid); echo $$ > shell.pid; sleep 777")
    bot.model.on("die half-way", [lasting, run("touch never")])
    topic.say("die half-way")
    cards = [await answer(topic, "asks to run a command") for _ in range(2)]
    allowed, request = sorted(cards, key=lambda card: "never" in card.text)
    await topic.tap(allowed, "Allow once")
    await eventually(lambda: (file := bot.project / "shell.pid").exists() and file.read_text())
    commands = [int((bot.project / name).read_text()) for name in ("shell.pid", "detached.pid")]
    assert all(map(is_alive, commands))
    [instance] = [each for each in bot.instances() if each.folder == bot.project]
    os.kill(instance.pid, signal.SIGKILL)

    notice = await answer(topic, "OpenCode stopped unexpectedly")
    assert not any(map(is_alive, commands))
    assert notice.buttons == ["Retry", "Restart"]
    assert "(interrupted)" in (await sees(topic, "2 tools")).text
    await topic.server.until(lambda: not request.buttons)

    [healthy] = [each for each in bot.instances() if each.folder == bot.project]
    await topic.tap(notice, "Restart")
    offer = await answer(topic, "I left it alone")
    bot.model.on("die half-way", "Recovered.")
    await topic.tap(offer, "Send it again")
    await answer(topic, "Recovered.")
    assert "medlar" in bot.model.calls_about("die half-way")[-1].text
    assert "moved on" in await topic.tap(notice, "Retry")
    await topic.tap(notice, "Restart")
    assert (await answer(topic, "I left it alone")).buttons == []
    assert is_alive(healthy.pid)


@pytest.mark.slow
async def test_an_instance_stops_when_idle_but_never_mid_turn_and_comes_back_with_its_session(own_bot):
    bot, gate = own_bot, asyncio.Event()
    bot.model.on("first of a burst", Say("Both parts heard.", gate=gate))
    await bot.start(OPENCODE_MAX_INSTANCES=1, OPENCODE_IDLE_TIMEOUT_MS=2000, OPENCODE_BURST_WINDOW_MS=2000)
    bot.general.say("first of a burst")
    bot.general.say("second of a burst")
    await paused(bot, "first of a burst")
    [instance] = bot.instances()
    await ask(bot.general, "/new other", "All 1 OpenCode instances are busy")
    card = await progress_card(bot.general)
    await bot.telegram.until(lambda: not re.match(r"Working… [0-2]s", card.text))
    assert is_alive(instance.pid)

    gate.set()
    await answer(bot.general, "Both parts heard.")
    assert [call.question for call in bot.model.calls_about("of a burst")] == [
        "first of a burst\nsecond of a burst"
    ]
    notice = await sees(bot.general, "OpenCode was idle, so I stopped it")
    assert (notice.silent, notice.buttons) == (True, ["Restart"])
    await eventually(lambda: not is_alive(instance.pid))

    await ask(bot.general, "back from a break", "Noted.")
    assert "first of a burst" in bot.model.calls_about("back from a break")[0].text


@pytest.mark.slow
async def test_each_developers_topics_run_on_their_own_machine_beside_the_assistant(own_bot, tmp_path):
    bot, developer = own_bot, MEMBERS[0]
    assistant = {
        name: bot.install.env[name] for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL")
    }
    await bot.start(
        **assistant, OPENCODE_ENABLED="true", OPENCODE_MAX_INSTANCES=0, API_KEY="registration-key"
    )
    bot.homes.append(laptop_home := tmp_path / "laptop")
    laptop = await bot.start(
        "worker",
        REPODESK_HOME=laptop_home,
        REPODESK_SECRET_KEY=(bot.install.home / "secret.key").read_text(),
        OPENCODE_MAX_INSTANCES=1,
        OPENCODE_HOST_NAME="laptop",
        OPENCODE_HOST_USERS=developer,
        OPENCODE_PORT_START=free_ports(10).start,
    )
    await eventually(lambda: bot.install.sql("SELECT 1 FROM opencode_hosts"))
    await ask(bot.general, "/new not-mine", "No machine runs OpenCode for you")

    topic = await bot.linked_topic(bot.machine.project("on-the-laptop"), developer)
    bot.install.model.hears(b"OggS spoken", "run on the laptop")
    topic.attach("voice", b"OggS spoken", media_type="audio/ogg")
    await answer(topic, "Noted.")
    assert [call.question for call in bot.model.calls_about("on the laptop")] == ["run on the laptop"]
    assert (len(bot.instances(laptop_home)), len(bot.instances())) == (1, 0)
    await ask(bot.seat(topic.topic_id), "let me in", "someone else's machine")
    bot.model.inject("chat", Answer(401, {"error": {"message": "A long complaint. " * 50}}))
    folded = await ask(topic, "fail at length", "A long complaint.")
    assert "someone else's machine" in await bot.seat(topic.topic_id).tap(folded, "Full output")

    await bot.linked_topic(bot.machine.project("next-on-the-laptop"), developer)
    await topic.tap(await sees(topic, "made room for another project"), "Restart")
    await answer(topic, "running again, with the same session")
    assert [each.folder.name for each in bot.instances(laptop_home)] == ["on-the-laptop"]

    bot.install.model.on("for the assistant", "The assistant speaks.")
    unbound = bot.seat(user_id=developer)
    unbound.say("nobody is meant")
    await ask(unbound, "/ask for the assistant", "The assistant speaks.")
    assert not bot.model.calls_about("nobody is meant")

    assert (
        (await bot.api("GET", "/health"))[0] == (await bot.api("GET", "/health", X_API_Key="wrong"))[0] == 401
    )
    assert (await bot.api("GET", "/health", X_API_Key="registration-key", Origin="null"))[0] == 200
    assert (await bot.api("GET", "/health", Authorization="Bearer registration-key"))[0] == 200

    await laptop.stop()
    await ask(topic, "while the lid is shut", "The machine laptop is offline")
    await ask(topic, "/cancel", "Cancelled.")


async def test_the_other_bots_env_file_loads_and_its_empty_user_list_admits_nobody(own_bot):
    bot = own_bot
    (bot.install.folder / ".env").write_text(
        "TELEGRAM_ALLOWED_USERS=\nHANDLE_GENERAL_TOPIC=true\nORCHESTRATOR_DB_PATH=./data/orchestrator.db\n"
        "TOPIC_DB_PATH=./data/topics.db\nSTALE_TOPIC_TIMEOUT_MS=3600000\nAPI_KEY=\n"
    )
    await bot.start(
        TELEGRAM_ALLOWED_USERS=None, PUBLIC_URL="https://bot.example", TELEGRAM_TRANSPORT="polling"
    )
    assert "OpenCode is on, because TELEGRAM_CHAT_ID is set" in bot.process.stdout
    assert "Unlike in opencode-telegram, an empty TELEGRAM_ALLOWED_USERS" in bot.process.stdout
    await ask(bot.general, "/new anything", "do not have access")
    assert not bot.base.exists()
    assert (await bot.api("GET", "/health"))[0] == 403
