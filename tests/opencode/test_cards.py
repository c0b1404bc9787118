from demo.model import Use
from infra.opencode.client import OpenCodeClient, open_http
from tests.install import GROUP, STRANGER, eventually
from tests.opencode.bot import answer, ask, saying, sees, shows
from tests.opencode.test_turns import run


def question(text, *labels, **more):
    options = [{"label": label, "description": f"about {label}"} for label in labels]
    return {"question": text, "header": "Choice", "options": options, **more}


async def test_a_command_waits_for_a_tap_by_an_entitled_person_and_sees_no_secret_of_repodesks(bot, topic):
    bot.model.on("show the environment", run("env > seen.txt"), "Shown.")
    card = await ask(topic, "show the environment", "OpenCode asks to run a command")
    assert "env > seen.txt" in card.text
    assert card.buttons == ["Allow once", "Always", "Deny"]
    assert "do not have access" in await bot.seat(topic.topic_id, STRANGER).tap(card, "Allow once")
    assert not (bot.project / "seen.txt").exists()

    await topic.tap(card, "Allow once")
    await answer(topic, "Shown.")
    await shows(topic, card, "Allowed once")
    assert card.buttons == []
    assert "already been answered" in await topic.tap(card, "Deny")
    seen = (bot.project / "seen.txt").read_text()
    assert f"HOME={bot.machine.home}" in seen
    assert bot.telegram.token not in seen
    assert bot.install.env["DATABASE_URL"] not in seen


async def test_an_edit_and_a_fetch_ask_first_and_deny_stops_them(bot, topic):
    bot.model.on("write a note", Use("write", filePath=str(bot.project / "note.txt"), content="*a* note\n"))
    card = await ask(topic, "write a note", "asks to edit a file")
    assert "+*a* note" in card.text
    await topic.tap(card, "Deny")
    await answer(topic, "stopped at the step that was refused")
    assert not (bot.project / "note.txt").exists()

    bot.model.on("fetch a page", Use("webfetch", url=f"{bot.model.url}/page", format="text"))
    card = await ask(topic, "fetch a page", "asks to fetch a web page")
    await ask(topic, "/cancel", "Cancelled.")
    await shows(topic, card, "no longer waiting")


async def test_always_covers_the_next_command_and_a_long_one_is_shown_whole(bot, topic):
    long = "basename " + "x" * 2000 + "-its-end"
    bot.model.on("name things", run(long), run("basename again"), "Both named.")
    card = await ask(topic, "name things", "asks to run a command")
    assert "Always allows basename *" in card.text
    assert saying(topic, long)
    await topic.tap(card, "Always")
    await answer(topic, "Both named.")
    assert len(saying(topic, "asks to run")) == 1


async def test_a_kind_that_is_allowed_automatically_is_noted_in_the_chat(bot, topic):
    (bot.project / ".env").write_text("COLOUR=teal\n")
    bot.model.on(
        "read the settings",
        Use("read", filePath=str(bot.project / ".env")),
        lambda call: call.tool_results[0],
    )
    await ask(topic, "read the settings", "COLOUR=teal")
    assert (await sees(topic, "Allowed automatically: read")).silent
    assert not saying(topic, "asks to")
    assert "unknown kinds, which will ask: teleport" in bot.process.stdout


async def test_a_subagents_request_appears_in_the_parents_topic_and_reminds_once(bot, topic):
    bot.model.on(
        "hand it over",
        Use("task", description="d", prompt="child errand", subagent_type="general"),
        "All back.",
    )
    bot.model.on("child errand", run("touch by-child"), "Touched.")
    card = await ask(topic, "hand it over", "A subagent asks to run a command")

    for _ in range(2):
        await bot.install.sql("UPDATE opencode_cards SET created_at = created_at - interval '5 minutes'")
        await bot.install.sql(
            "UPDATE jobs SET nudges = nudges + 1, check_at = now() WHERE workflow = 'opencode_card'"
        )
        await topic.server.until(lambda: saying(topic, "still waiting"))
    await topic.tap(card, "Allow once")
    await answer(topic, "All back.")
    assert [reminder.reply_to for reminder in saying(topic, "still waiting")] == [card.id]
    assert (bot.project / "by-child").exists()


async def test_questions_are_answered_by_option_by_several_options_and_by_free_text(bot, topic):
    questions = [
        question("Which base?", "Postgres", "SQLite"),
        question("Which extras?", "Docs", "Tests", "CI", multiple=True),
        question("Which name?", "shop"),
    ]
    bot.model.on("interview me", Use("question", questions=questions), "Thank you.")
    card = await ask(topic, "interview me", "Which base?")
    assert card.buttons == ["Postgres", "SQLite", "Dismiss"]
    await topic.tap(card, "SQLite")
    await shows(topic, card, "Which extras?")
    assert "already been answered" in await topic.tap(card, "Postgres")
    assert "at least one" in await topic.tap(card, "Done")
    for label in ("CI", "Docs", "Done"):
        await topic.tap(card, label)
    await shows(topic, card, "Which name?")
    await ask(topic, "corner store", "Thank you.")

    [told] = bot.model.calls_about("interview me")[-1].tool_results
    assert all(f'="{each}"' in told for each in ("SQLite", "Docs, CI", "corner store"))
    await shows(topic, card, "Answered.")
    assert not bot.model.calls_about("corner store")


async def test_edits_that_have_to_wait_are_merged_and_a_deleted_topics_turn_ends_at_its_reminder(bot, topic):
    sql = bot.install.sql
    bot.model.on("pick some", Use("question", questions=[question("Which?", "A", "B", "C", multiple=True)]))
    card = await ask(topic, "pick some", "Which?")
    await sql("UPDATE pace SET held_until = extract(epoch FROM now()) + 3600 WHERE chat_id = $1", GROUP)
    try:
        bot.general.say("/help")  # its reply waits ahead of the edits
        await eventually(lambda: sql("SELECT 1 FROM deliveries WHERE state = 'pending' AND revises IS NULL"))
        for label in ("A", "B"):
            await topic.tap(card, label)
        merged = "SELECT 1 FROM deliveries WHERE state = 'cancelled' AND topic_id = $1"
        await eventually(lambda: sql(merged, topic.topic_id))
    finally:
        await sql("UPDATE pace SET held_until = 0")
    await topic.tap(card, "C")
    await topic.server.until(lambda: card.buttons[:3] == ["✓ A", "✓ B", "✓ C"])
    edits = [
        call for call in bot.telegram.calls_to("editMessageText") if call.payload["message_id"] == card.id
    ]
    assert len(edits) == 2

    [(session_id,)] = await sql("SELECT session_id FROM opencode_topics WHERE topic_id = $1", topic.topic_id)
    topic.delete_topic()
    await sql("UPDATE opencode_cards SET created_at = created_at - interval '5 minutes'")
    await sql("UPDATE jobs SET nudges = nudges + 1, check_at = now() WHERE workflow = 'opencode_card'")
    await sees(bot.general, "was deleted while OpenCode waited")
    [instance] = [each for each in bot.instances() if each.folder == bot.project]
    async with open_http() as http:
        client = OpenCodeClient(http, instance.port, str(instance.folder), instance.password)

        async def is_idle():
            return session_id not in await client.busy_sessions()

        await eventually(is_idle)
