"""What a person sees of a turn, and of the project's files."""

import asyncio
import re

from demo.model import Say, Use
from demo.model.calls import Usage
from tests.opencode.bot import answer, ask, pick, progress_card, sees, shows
from tests.opencode.test_turns import run


async def test_the_card_shows_todos_and_a_subagents_step_and_the_answer_is_the_conclusion(bot, topic):
    gate = asyncio.Event()
    steps = {"Read the code": "completed", "Ask a helper": "in_progress", "Report": "pending"}
    todos = [{"content": text, "status": status, "priority": "high"} for text, status in steps.items()]
    delegate = Use("task", description="dig deeper", prompt="the helper's errand", subagent_type="general")
    bot.model.on(
        "do the long job",
        Say("First I make a plan.", uses=[Use("todowrite", todos=todos)], usage=Usage(8000, 100)),
        Say("Now I hand it over.", uses=[delegate], usage=Usage(9000, 100)),
        Say("The cause is the cache.", usage=Usage(9900, 100)),
    )
    bot.model.on(
        "the helper's errand",
        Say(uses=[run("echo digging")], usage=Usage(1000, 0)),
        Say("Dug it up.", gate=gate, usage=Usage(1000, 0)),
    )
    await ask(topic, "/model second", "local/second")
    topic.say("do the long job")
    card = await progress_card(topic)
    await shows(topic, card, "⏳ task dig deeper\n↳ ✓ bash echo digging")
    assert "☑ Read the code\n▶ Ask a helper\n☐ Report" in card.text

    gate.set()
    assert (await answer(topic, "the cache")).text == "The cause is the cache."
    summary = await sees(topic, "2 tools")
    # 28,900 tokens in at $3 a million, and 300 out at $15.
    assert re.search(
        r"· build · local/second · context 10,000 tokens \(5% of 200,000\) · \$0\.0912$", summary.text
    )
    assert "First I make" not in summary.text
    await topic.tap(summary, "Full output")
    await shows(topic, summary, "Now I hand it over.")
    assert summary.text.index("First I make") < summary.text.index("todowrite") < summary.text.index("Now I")


async def test_a_file_of_the_project_is_sent_and_nothing_outside_it(bot, topic):
    (charts := bot.project / "charts").mkdir()
    (charts / "Q3 sales.png").write_bytes(content := bytes(range(256)))
    (charts / "empty").touch()
    with (charts / "huge").open("wb") as huge:
        huge.truncate(21 * 2**20)
    (secret := bot.machine.home / "diary.txt").write_text("private")
    (charts / "shortcut").symlink_to(secret)

    def sent():
        return [(message.file.name, message.file.content) for message in topic.bot_messages if message.file]

    topic.say('/file  "charts/Q3 sales.png" ')
    await pick(topic, await ask(topic, "/file", "Pick a file in ./"), "charts/")
    await pick(topic, await answer(topic, "Pick a file in charts/"), "Q3 sales")
    for path in ("../../diary.txt", secret, "~/diary.txt", "charts/shortcut"):
        await ask(topic, f"/file {path}", "leads outside")
    for name, reason in (("absent", "has no file"), ("empty", "is empty"), ("huge", "larger than 20 MB")):
        await ask(topic, f"/file charts/{name}", reason)
    assert sent() == [("Q3 sales.png", content)] * 2
    assert not await bot.install.sql("SELECT FROM deliveries WHERE file_content IS NOT NULL")
