"""A developer at OpenCode's real terminal interface, who goes on from Telegram."""

import pytest

from tests.opencode.bot import answer, ask, pick, sees, shows
from tests.opencode.test_safety import write
from tests.opencode.test_turns import run


@pytest.mark.slow
async def test_a_topic_inherits_the_terminals_agent_and_model_and_follows_its_changes(bot):
    folder = bot.machine.project("at-the-desk", {"model": "local/second", "permission": {"bash": "ask"}})
    (notes := folder / "notes.txt").write_text("mine\n")
    bot.model.on("think it over", "Here is my plan.")
    bot.model.on("overwrite the notes", write(notes), "That is all I can do.")
    async with bot.machine.terminal_interface(folder) as screen:
        await screen.shows("Build")
        screen.press("\t")
        await screen.shows("Plan")
        await screen.submit("think it over")
        await screen.shows("Here is my plan.")

        topic = await bot.topic_from("/connect at-the-desk")
        welcome = await answer(topic, "Last asked")
        for words in (
            "Agent: plan",
            "Model: local/second",
            "think it over",
            "Here is my plan.",
            "your own server",
        ):
            assert words in welcome.text
        await ask(topic, "overwrite the notes", "That is all I can do.")
        assert "· plan · local/second ·" in (await sees(topic, "1 tool ·")).text
        assert notes.read_text() == "mine\n"
        await screen.shows("That is all I can do.")

        bot.model.on("now build it", run("touch built"), "It is built.")
        screen.press("\t")
        await screen.shows("Build")
        await screen.submit("now build it")
        await answer(topic, "The agent here is now build.")
        card = await answer(topic, "asks to run a command")
        await screen.shows("Allow once")
        screen.press("\r")
        await shows(topic, card, "Answered elsewhere: allowed.")
        await answer(topic, "It is built.")

        await screen.submit("/new")
        await screen.shows("Ask anything")
        await screen.submit("a second matter")
        await screen.shows("Noted.")
        await pick(
            bot.general, await ask(bot.general, "/connect at-the-desk", "Sessions in"), "a second matter"
        )
        second = bot.seat(int((await answer(bot.general, "is ready")).links[0].rpartition("/")[2]))
        await answer(second, "a second matter")
        for each in (topic, second):
            await ask(each, "/disconnect", "Disconnected.")
