import pytest

from demo.standin import HangUp
from demo.telegram import refusal
from tests.admin.client import another_operator, new_user_id, operator
from tests.install import OWNER, STRANGER, eventually
from tests.opencode.bot import answer, ask, commit_all, saying


@pytest.mark.slow
async def test_new_makes_a_folder_a_topic_and_a_session_that_can_be_left_and_taken_up_again(bot):
    topic = await bot.topic_from('/new "My App"')
    folder = bot.base / "my-app"
    assert bot.install.group.topics[topic.topic_id].name == "My App"
    assert folder in [instance.folder for instance in bot.instances()]
    await ask(topic, "remember the word quince", "Noted.")
    await ask(topic, "/diff", "not a git repository")
    await ask(bot.general, "/new my-app/", "already has a topic")
    assert "My App: running on port" in (await ask(bot.general, "/sessions", "Topics")).text
    assert "My App: running on port" in (await ask(bot.general, "/status", "of 10 instances running")).text

    await ask(topic, "/disconnect", "Disconnected.")
    await eventually(lambda: folder not in [instance.folder for instance in bot.instances()])
    (folder / "fruit.txt").write_text("apple\n")
    commit_all(folder)
    (folder / "fruit.txt").write_text("quince\n")

    topic.say("/connect my-app")
    bot.model.on("which word was it", "A fruit.")
    await ask(topic, "which word was it", "A fruit.")
    assert "quince" in bot.model.calls_about("which word was it")[0].text
    changes = await ask(topic, "/diff", "1 file changed")
    assert "-apple\n+quince" in changes.text

    topic.delete_topic()
    assert "my-app: its topic was deleted" in (await ask(bot.general, "/clear", "Removed")).text
    await ask(bot.general, "/clear", "Nothing is stale")
    assert not bot.telegram.calls_to("deleteForumTopic")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("/new ../escape", "not a path"),
        ("/new", "Give the project a name"),
        ("/link ~", "SSH keys"),
        ("/link ~/code/absent", "not a folder"),
        ("/link ~/..", "outside"),
        ("/connect nothing-like-it", "no session called"),
        ("/diff", "has no OpenCode session"),
    ],
)
async def test_a_command_that_cannot_work_says_why(bot, command, reason):
    await ask(bot.seat(), command, reason)


@pytest.mark.parametrize(
    ("command", "reply"), [("/link ~/code/misspelt", "not a folder"), ("/model local", "Pick another")]
)
async def test_a_message_behind_a_command_that_changes_nothing_is_not_sent(bot, topic, command, reply):
    topic.say(command)
    topic.say("delete the build folder")
    await answer(topic, reply)
    await answer(topic, "This message was not sent")
    assert not bot.model.calls_about("delete the build folder")


@pytest.mark.slow
async def test_a_topic_that_telegram_refuses_or_does_not_confirm_is_reported_and_not_tried_again(bot):
    before = len(bot.telegram.calls_to("createForumTopic"))
    bot.telegram.inject("createForumTopic", refusal("Bad Request: not enough rights to create a topic"))
    bot.telegram.inject("createForumTopic", HangUp(after=True))
    bot.general.say("/new doubtful")
    bot.general.say("/new doubtful")
    await answer(bot.general, "Manage topics")
    await answer(bot.general, "did not confirm the new topic")
    assert len(bot.telegram.calls_to("createForumTopic")) == before + 2


async def test_help_begins_with_the_commands_of_the_place_it_is_asked_in(bot, topic):
    in_general = (await ask(bot.general, "/help", "In General")).text
    in_topic = (await ask(topic, "/help", "In this topic")).text
    assert in_general.index("/new") < in_general.index("/stream")
    assert in_topic.index("/stream") < in_topic.index("/connect")


async def test_only_allowed_users_in_the_group_and_those_whom_the_operator_names_may_use_it(bot, topic):
    bot.seat(topic.topic_id, STRANGER).say("from a stranger")
    await ask(bot.telegram.private(OWNER), "/new private", "do not have access to OpenCode")

    team = await (await operator(bot.install)).workspace()
    user_id = new_user_id()
    await team.post("/members", {"user_id": user_id, "role": "admin"})
    member = bot.seat(topic.topic_id, user_id)
    member.say("before the grant")
    member.say("before the grant, again")
    await ask(member, "/session", "do not have access to OpenCode")

    outsider = await another_operator(bot.install)
    refused = await outsider.send("POST", f"/workspaces/{team.id}/opencode/grants", {"user_id": user_id})
    assert refused.status == 404
    grant = await team.post("/opencode/grants", {"user_id": user_id})
    menu = await ask(member, "/agent", "Pick another")
    await ask(member, "after the grant", "Noted.")
    assert len(saying(member, "do not have access to OpenCode")) == 2
    assert topic.topic_id in [session["topic_id"] for session in await team.items("/opencode/sessions")]

    await team.delete(f"/opencode/grants/{grant['id']}")
    assert "do not have access to OpenCode" in await member.tap(menu, "plan")
    assert not bot.model.calls_about("before the grant")
    assert not bot.model.calls_about("from a stranger")


@pytest.mark.slow
async def test_with_an_assistant_it_is_off_unless_it_is_turned_on(repodesk):
    member = repodesk.member()
    await ask(member, "/sessions", "I do not know /sessions")
    assert "/stream" not in (await ask(member, "/help", "/status")).text
    assert (await repodesk.get("/api/health"))[0] == 404
