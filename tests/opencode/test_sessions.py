"""Every session can be found again, and picked with a tap."""

import re

import pytest

from tests.opencode.bot import answer, ask, commit_all, git, pick, saying
from tests.opencode.test_safety import write


async def session_id_of(topic):
    return re.search(r"ses_\w+", (await ask(topic, "/session", "Folder")).text)[0]


async def test_a_session_that_was_left_is_listed_and_taken_up_again(bot, topic):
    bot.model.on("the old task", "The old answer.")
    await ask(topic, "the old task", "The old answer.")
    old = await session_id_of(topic)
    await ask(topic, "/newsession", "new session")
    await ask(topic, "the new task", "Noted.")
    new = await session_id_of(topic)
    assert f"shared: the old task, /connect {old}" in (await ask(bot.general, "/sessions", "Kept")).text

    menu = await ask(topic, "/sessions", "Sessions in")
    assert re.search(r"“the new task”, \w+ ago: this topic", menu.text)
    await pick(topic, menu, "the old task")
    welcome = await answer(topic, "Last asked")
    for words in ("the old task", "The old answer.", "Agent: build", "Model: local/scripted-demo"):
        assert words in welcome.text
    await ask(topic, "back in the old one", "Noted.")
    assert "the new task" not in bot.model.calls_about("back in the old one")[0].text
    assert any(
        "the new task" in label
        for label in (await ask(bot.general, "/connect shared", "Sessions in")).buttons
    )

    await ask(topic, "/disconnect", "Disconnected.")
    notice = await ask(topic, "said while disconnected", "That was not sent")
    await topic.tap(notice, "Reconnect")
    await answer(topic, "back in the old one")
    assert await session_id_of(topic) == old
    assert "the new task" in (await ask(topic, f"/connect {new}", "Last asked")).text
    assert not bot.model.calls_about("said while disconnected")

    await ask(topic, "/rename “Cart totals”", "now called Cart totals")
    assert bot.install.group.topics[topic.topic_id].name == "Cart totals"
    topic.say("/agent plan")
    reply = await ask(topic, "/fork", "is ready")
    fork = bot.seat(int(reply.links[0].rpartition("/")[2]))
    assert "Agent: plan" in (await answer(fork, "Last asked")).text
    await ask(fork, "only in the fork", "Noted.")
    await ask(topic, "only in the original", "Noted.")
    assert "the new task" in bot.model.calls_about("only in the fork")[0].text
    assert "only in the fork" not in bot.model.calls_about("only in the original")[0].text
    assert "Cart totals (fork #1)" in (await ask(topic, "/sessions", "Sessions in")).text


@pytest.mark.slow
async def test_a_project_and_a_worktree_are_picked_and_a_turn_is_undone_with_its_files(bot):
    (folder := bot.base / "orchard").mkdir(parents=True)
    (folder / "opencode.json").write_text('{"snapshot": true, "permission": {"edit": "allow"}}')
    (fruit := folder / "fruit.txt").write_text("apple\n")
    commit_all(folder)
    git(folder, "worktree", "add", "-qb", "pears", worktree := bot.machine.home / "orchard-pears")

    topic = bot.seat()
    await pick(topic, await ask(topic, "/projects ORCH", "Pick a project"), "orchard")
    await answer(topic, f"is now an OpenCode session in {folder}")
    await ask(topic, "/undo", "no turn to undo")
    bot.model.on("plant a plum", [write(fruit, "plum\n"), write(folder / "new.txt")], "Planted.")
    await ask(topic, "look around first", "Noted.")
    await ask(topic, "plant a plum", "Planted.")

    undone = await ask(topic, "/undo", "Restored 2 files")
    assert "plant a plum" in undone.text
    assert (fruit.read_text(), (folder / "new.txt").exists()) == ("apple\n", False)
    await ask(topic, "/redo", "is back")
    assert fruit.read_text() == "plum\n"
    await ask(topic, "/undo", "Restored 2 files")
    await ask(topic, "something else instead", "Noted.")
    remembered = bot.model.calls_about("something else instead")[0].text
    assert ("look around first" in remembered, "plant a plum" in remembered) == (True, False)
    await ask(topic, "/redo", "Nothing is undone")
    session_id = await session_id_of(topic)

    menu = await ask(topic, "/worktree", "Pick a worktree")
    assert menu.buttons == ["main · orchard", "pears · orchard-pears"]
    await pick(topic, menu, "pears")
    await answer(topic, f"is now an OpenCode session in {worktree}")
    await ask(topic, "/disconnect", "Disconnected.")
    await ask(topic, f"/connect {session_id}", "something else instead")
    await ask(topic, "/disconnect", "Disconnected.")
    assert not saying(topic, "fault")
