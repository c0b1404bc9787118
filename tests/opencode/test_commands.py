"""OpenCode's own commands and skills, and messages that only look like commands."""

import asyncio

from demo.model import Say
from tests.opencode.bot import answer, ask, progress_card, sees, shows


async def test_commands_and_skills_are_listed_and_run_and_anything_else_is_a_prompt(bot, topic):
    listing = (await ask(topic, "/commands", "OpenCode's commands")).text
    for line in (
        "/compact",
        "/init",
        "/review",
        "/deploy – Ship it",
        "/commands usage",
        "/release_notes – Writes",
    ):
        assert line in listing

    gate, name = asyncio.Event(), bot.telegram.api.bot["username"]
    bot.model.on("out to staging", Say("It is on staging now.", gate=gate))
    topic.say(f"/Deploy@{name} staging")
    card = await progress_card(topic)
    topic.say("/login is broken, why?")
    topic.say("/release_notes for May")
    topic.say("/commands usage the cart")
    topic.say("/init")
    await shows(topic, card, "4 messages will be sent")
    asked_before = len(bot.model.calls)
    gate.set()
    await answer(topic, "It is on staging now.")
    for _ in range(4):
        await answer(topic, "Noted.")
    assert [call.question for call in bot.model.calls_about("out to staging")] == [
        "Roll the shop out to staging."
    ]
    prompt, skill, shadowed, init = (call.question for call in bot.model.calls[asked_before:])
    assert (prompt, shadowed) == ("/login is broken, why?", "Explain how to use the cart.")
    assert skill.startswith("List what shipped.")
    assert skill.endswith("for May")
    assert "AGENTS.md" in init

    bot.model.on("You are a code reviewer", "One finding.")
    bot.model.on("Summarize the task tool output", "The review found one thing.")
    await ask(topic, "/review", "The review found one thing.")
    await ask(topic, f"@{name}", "Write what you want done")


async def test_compact_summarizes_the_session_and_a_reply_carries_what_it_replies_to(bot, topic):
    await ask(topic, "/compact", "nothing to compact")
    bot.model.on("name a fruit", "Try a persimmon.")
    suggestion = await ask(topic, "name a fruit", "persimmon")
    await ask(topic, "/compact", "Compacted.")
    assert "persimmon" in bot.model.calls[-1].text

    topic.say("why that one?", reply_to=suggestion)
    await answer(topic, "Noted.")
    [call] = bot.model.calls_about("why that one?")
    assert "Try a persimmon." in call.question
    assert "What did we do so far?" in call.text

    log = topic.say("!`touch from-a-quote`")
    await answer(topic, "Noted.")
    topic.say("/commands usage this", reply_to=log)
    await answer(topic, "Noted.")
    assert "touch from-a-quote" in bot.model.calls_about("how to use this")[0].question
    assert not (bot.project / "from-a-quote").exists()
    await sees(topic, "context")
