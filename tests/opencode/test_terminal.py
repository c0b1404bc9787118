"""Sessions on a server that the developer started by hand."""

import asyncio
import base64
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from demo.model import Say, Use
from infra.opencode.client import OpenCodeClient, open_http
from infra.opencode.wire import Asked
from models.opencode.types import Prompt, Verdict, new_message_id
from models.rows import now
from tests.install import eventually
from tests.opencode.bot import answer, answers, ask, progress_card, sees, shows
from tests.opencode.machine import Relay
from tests.opencode.test_cards import question
from tests.opencode.test_turns import run


async def type_in(terminal, session, text):
    await terminal.send_prompt(session.id, Prompt(message_id=new_message_id(now()), text=text))


@pytest.mark.slow
async def test_a_terminal_session_is_discovered_and_its_questions_and_answers_reach_its_topic(bot, terminal):
    session = await terminal.create_session("Typed at the desk")
    bot.model.on(
        "ask me at the desk",
        Use("question", questions=[question("Tabs?", "Yes", "No")]),
        run("touch tabs"),
        "Desk done.",
    )
    await type_in(terminal, session, "ask me at the desk")
    await eventually(terminal.pending_requests)
    assert (
        f"by-hand: Typed at the desk, /connect {session.id}"
        in (await ask(bot.general, "/sessions", "Discovered")).text
    )

    topic = await bot.topic_from("/connect BY-HAND")
    assert "ask me at the desk" in (await sees(topic, "From the terminal")).text
    await topic.tap(await answer(topic, "Tabs?"), "Yes")
    card = await answer(topic, "asks to run a command")
    [request] = await terminal.pending_requests()
    await terminal.reply_to_permission(request.id, Verdict.ONCE)
    await shows(topic, card, "Answered elsewhere")
    assert card.buttons == []
    await answer(topic, "Desk done.")

    await ask(topic, "and now from the phone", "Noted.")
    await ask(bot.general, f"/connect {session.id}", "already has a topic")
    await ask(topic, "/disconnect", "Disconnected.")
    assert await terminal.is_healthy()
    assert len(answers(topic, "Desk done.")) == len(answers(topic, "Noted.")) == 1


async def test_plan_never_edits_on_a_server_whose_own_configuration_would_let_it(bot, terminal):
    for rule, reply in (("allow", "lets the plan agent edit files"), ("ask", "so no file may be changed")):
        folder = bot.machine.project(f"edits-{rule}", {"permission": {"edit": rule}})
        write = Use("write", filePath=str(folder / "made.txt"), content="x")
        bot.model.on("edit while planning", write, lambda call: call.tool_results[0])
        async with relayed_topic(bot, terminal, str(folder)) as (topic, _, _):
            topic.say("/agent plan")
            await ask(topic, "edit while planning", reply)
            assert not (folder / "made.txt").exists()
    await sees(topic, "Denied, because this turn is in Plan: edit")


async def test_registering_twice_gives_one_topic_until_it_is_unregistered(bot, terminal):
    session = await terminal.create_session("Registered")
    first, second = await asyncio.gather(
        bot.register(terminal, session.id), bot.register(terminal, session.id, path=f" {terminal.folder}/ ")
    )
    assert first.topic_id == second.topic_id
    await ask(first, "through the registration", "Noted.")

    encoded = base64.b64encode(terminal.folder.encode()).decode()
    _, status = await bot.api("GET", f"/status/{encoded}")
    assert (status["registered"], status["projectName"]) == (True, "By hand")
    assert status["topicUrl"] == f"https://t.me/c/1234567890/{first.topic_id}"
    assert (await bot.api("GET", "/instances"))[1] == {"instances": [status]}
    assert (await bot.api("GET", "/health"))[1]["externalInstances"] == 1

    assert await bot.api("POST", "/unregister", {"projectPath": terminal.folder}) == (200, {"success": True})
    await sees(first, "has unregistered")
    assert (await bot.api("GET", f"/status/{encoded}"))[1] == {"registered": False}
    assert (await bot.api("POST", "/unregister", {"projectPath": terminal.folder}))[0] == 404
    assert not bot.install.group.topics[first.topic_id].deleted


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        ({"sessionId": None}, 400, "sessionId"),
        ({"sessionId": "ses_unknown"}, 400, "no session"),
        ({"sessionId": "ses/../../global/dispose"}, 400, "sessionId"),
        ({"opencodePort": "1@localhost"}, 400, "opencodePort"),
        ({"opencodePort": 70000}, 400, "opencodePort"),
        ({"projectPath": "relative"}, 400, "absolute"),
        ({"projectName": "x" * 20_000}, 413, "16384 bytes"),
    ],
)
async def test_a_bad_registration_names_its_fault_and_makes_no_topic(bot, terminal, change, status, reason):
    topics = len(bot.telegram.calls_to("createForumTopic"))
    body = {
        "projectPath": terminal.folder,
        "projectName": "x",
        "opencodePort": terminal.port,
        "sessionId": "ses_x",
    }
    got, reply = await bot.api("POST", "/register", body | change)
    assert (got, reason in reply["error"]) == (status, True), reply
    assert len(bot.telegram.calls_to("createForumTopic")) == topics


async def test_a_port_that_is_not_opencodes_is_refused(bot):
    body = {
        "projectPath": "/project",
        "projectName": "x",
        "opencodePort": bot.model.port,
        "sessionId": "ses_x",
    }
    assert "No OpenCode server answers" in (await bot.api("POST", "/register", body))[1]["error"]


@pytest.mark.parametrize(
    "header",
    [
        {"Origin": "null"},
        {"Sec_Fetch_Site": "none"},
        {"X_Forwarded_For": "127.0.0.1"},
        {"Host": "rebound.example"},
    ],
)
async def test_without_a_key_a_browser_or_a_proxy_is_not_served(bot, header):
    assert (await bot.api("GET", "/instances", **header))[0] == 403


@pytest.fixture(scope="module")
def elsewhere(machine):
    """A second project of the same server. Discovery knows only the folder that a server was started in."""
    return machine.project("elsewhere", {"permission": {"read": "ask", "bash": "ask", "webfetch": "ask"}})


@pytest.fixture
async def relayed(bot, terminal, elsewhere):
    async with relayed_topic(bot, terminal, str(elsewhere)) as relayed:
        yield relayed


@asynccontextmanager
async def relayed_topic(bot, terminal, folder):
    """A topic whose connections to OpenCode can be cut."""
    async with Relay(terminal.port) as relay, open_http() as http:
        client = OpenCodeClient(http, terminal.port, folder, None)
        session = await client.create_session("Relayed")
        yield await bot.register(client, session.id, port=relay.port), relay, client
        await bot.api("POST", "/unregister", {"projectPath": folder})


async def test_an_answer_given_while_the_stream_reconnects_is_read_back_and_delivered_once(bot, relayed):
    topic, relay, client = relayed
    gate = asyncio.Event()
    bot.model.on("through a gap", Say("Said in the gap.", gate=gate))
    topic.say("through a gap")
    await bot.model.until(lambda: [call for call in bot.model.calls_about("through a gap") if call.paused])
    card = await progress_card(topic)
    relay.cut()
    await shows(topic, card, "Reconnecting")
    gate.set()
    await eventually(lambda: is_idle(client))
    relay.open = True
    await answer(topic, "Said in the gap.")
    await shows(topic, card, "Done")
    assert len(answers(topic, "Said in the gap.")) == len(bot.model.calls_about("through a gap")) == 1


@pytest.mark.slow
async def test_a_lost_stream_is_admitted_and_what_was_asked_meanwhile_appears_when_it_is_back(bot, relayed):
    topic, relay, _ = relayed
    gate = asyncio.Event()
    bot.model.on("through a loss", [Say("One moment now.", gate=gate), run("touch found")], "Found again.")
    topic.say("through a loss")
    await bot.model.until(lambda: [call for call in bot.model.calls_about("through a loss") if call.paused])
    relay.cut()
    gate.set()
    notice = await answer(topic, "five attempts to reconnect failed")
    assert notice.buttons == ["Reconnect", "Restart"]

    relay.open = True
    await topic.tap(await answer(topic, "asks to run a command"), "Allow once")
    await answer(topic, "Found again.")
    assert "moved on" in await topic.tap(notice, "Reconnect")
    assert [call.step for call in bot.model.calls_about("through a loss")] == [0, 1]


@pytest.mark.slow
async def test_a_lost_turn_gets_its_answer_though_a_message_finds_opencode_first(
    own_bot, terminal, elsewhere
):
    bot, gate = own_bot, asyncio.Event()
    bot.model.on("before a loss", Say("Said while away.", gate=gate))
    await bot.start(OPENCODE_HEALTH_CHECK_INTERVAL_MS=600_000)
    async with relayed_topic(bot, terminal, str(elsewhere)) as (topic, relay, client):
        await ask(topic, "while all is well", "Noted.")
        topic.say("before a loss")
        await bot.model.until(lambda: any(call.paused for call in bot.model.calls_about("before a loss")))
        relay.cut()
        gate.set()
        await answer(topic, "five attempts to reconnect failed")
        await eventually(lambda: is_idle(client))

        relay.open = True
        topic.say("after a loss")
        assert (await answer(topic, "Said while away.")).id < (await answer(topic, "Noted.")).id
        assert len(answers(topic, "Said while away.")) == len(bot.model.calls_about("before a loss")) == 1


async def test_unregistering_ends_each_open_turn_in_a_notice(bot, relayed):
    topic, _, client = relayed
    gate = asyncio.Event()
    bot.model.on("until unregistered", Say("Too late for the topic.", gate=gate))
    running = topic.say("until unregistered")
    await bot.model.until(lambda: bot.model.calls_about("until unregistered"))
    card = await progress_card(topic)
    held = topic.say("held until unregistered")
    await shows(topic, card, "1 message will be sent")

    await bot.api("POST", "/unregister", {"projectPath": client.folder})

    assert [(await answer(topic, "will get no answer")).reply_to for _ in range(2)] == [running.id, held.id]
    await topic.server.until(lambda: card.text.startswith("Stopped") and not card.buttons)
    gate.set()
    await eventually(lambda: is_idle(client))


async def test_a_request_that_opencode_cannot_list_after_a_gap_is_admitted(bot, relayed):
    topic, relay, client = relayed
    gate = asyncio.Event()
    fetch = Use("webfetch", url=f"{bot.model.url}/page", format="text")
    bot.model.on("fetch in a gap", [Say("One moment now.", gate=gate), fetch])
    topic.say("fetch in a gap")
    await bot.model.until(lambda: [call for call in bot.model.calls_about("fetch in a gap") if call.paused])
    async with aclosing(client.events()) as events:
        await anext(events)
        relay.cut()
        gate.set()
        request = await anext(event.request async for event in events if isinstance(event, Asked))
    relay.open = True
    try:
        await answer(topic, "would not tell me whether it asked for a permission")
        await ask(topic, "/cancel", "Cancelled.")
    finally:
        await client.reject(request)


async def test_an_automatic_reply_that_fails_is_admitted_and_becomes_a_card(bot, relayed):
    topic, relay, client = relayed
    (notes := Path(client.folder) / "notes.txt").write_text("kept safe\n")
    bot.model.on("read the notes", Use("read", filePath=str(notes)), lambda call: call.tool_results[0])
    relay.drops = b"/reply"
    await ask(topic, "read the notes", "I could not allow this automatically")
    card = await answer(topic, "asks to read a file")
    await topic.tap(card, "Allow once")
    await answer(topic, "Your answer did not reach OpenCode")
    relay.drops = None
    await topic.tap(card, "Allow once")
    await answer(topic, "kept safe")


async def test_a_server_that_does_not_answer_offers_reconnect_and_is_cleared_as_stale(bot, relayed):
    topic, relay, _ = relayed
    relay.cut()
    notice = await ask(topic, "is anyone there", "OpenCode does not answer")
    relay.open = True
    await topic.tap(notice, "Reconnect")
    await answer(topic, "Noted.")
    assert len(bot.model.calls_about("is anyone there")) == 1
    relay.cut()
    assert "By hand: its server is gone" in (await ask(bot.general, "/clear", "Removed")).text


async def is_idle(client):
    return not await client.busy_sessions()
