import asyncio

import pytest
from temporalio.client import Client

from demo.model import Say
from models.jobs import workflow_id
from tests.admin.client import operator
from tests.install import OWNER, eventually
from tests.memory.team import CLASSIFIER, EXTRACTION, Team, code_in, extends, extract
from tests.recorded import step_in


async def test_a_person_adds_reads_edits_and_forgets_a_memory(team):
    member = team.member()
    code = code_in(await team.say(member, "/remember  I work on\n*billing*"))
    assert code_in(await team.say(member, "/remember i work on *billing*")) == code
    prompt = await team.ask(team.telegram.private(member.user_id, topic_id=3), "who am I?")
    assert "I work on *billing*" in prompt.turns[1].text
    assert "billing" not in prompt.system
    assert "Sources" in (await team.say(member, f"/memory {code.upper()}")).text

    await team.say(member, f"/memory Edit `{code}` I work on search")
    prompt = await team.ask(member, "and now?")
    assert "I work on search" in prompt.text
    assert "billing" not in prompt.text

    assert "Forgotten: I work on search" in (await team.say(member, "/memory forget SEARCH")).text
    assert "I work on" not in (await team.ask(member, "and after that?")).text
    assert "no memory here" in (await team.say(member, "/memory forget all")).text


async def test_a_command_that_cannot_be_followed_says_why_and_loses_nothing(team):
    member = team.member()
    code = code_in(await team.say(member, "/remember tea at four"))
    await team.say(member, "/remember tea at five")

    for command, reason in [
        ("/remember", "What should I remember"),
        ("/remember " + "x" * 501, "501 characters"),
        ("/memory forget", "Which one"),
        ("/memory forget tea", "2 memories"),
        ("/memory forget coffee", "No memory"),
        (f"/memory edit {code}", "new text"),
        (f"/memory edit {code} " + "x" * 501, "501 characters"),
        ("/capture on", "for groups"),
    ]:
        assert reason in (await team.say(member, command)).text

    assert await team.notes(member) == ["tea at four", "tea at five"]
    assert "Forgot 2" in (await team.say(member, "/memory forget all")).text


@pytest.mark.slow
async def test_facts_are_extracted_in_one_call_once_it_is_quiet_and_are_merged(team):
    member, topic, greeter = team.member(), team.private_topic(), team.member()
    for text in ("Note that releases are on Tuesdays", "what else?", "Note that staging is shared"):
        await team.ask(member, text)
    before = await team.ask(topic, "Note that the fridge is empty")
    await team.ask(greeter, "hi")
    assert not team.calls(EXTRACTION, "staging is shared")
    calls = len(team.model.calls)

    await team.go_quiet(member, topic, greeter)

    assert len(team.model.calls) == calls + 2
    assert await team.notes(member) == ["releases are on Tuesdays", "staging is shared"]
    later = await team.ask(topic, "anything new?")
    assert extends(later, before)
    assert "fact" in later.turns[-3].text
    charged = (
        "SELECT FROM charges JOIN runs ON runs.id = subject_id WHERE purpose = 'upkeep' AND chat_id = $1"
    )
    assert len(await team.sql(charged, member.chat_id)) == 1
    assert not await team.sql("SELECT FROM effects WHERE key LIKE 'batch:%' AND sealed_result IS NOT NULL")

    await team.ask(member, "Note that releases are on Fridays too")
    await team.go_quiet(member)
    assert await team.notes(member) == ["staging is shared", "releases are on Fridays too"]
    assert len(team.calls(EXTRACTION, "what else?")) == 1

    await team.sql("DELETE FROM messages WHERE text = 'Note that releases are on Tuesdays'")
    assert await team.notes(member) == ["staging is shared"], "a merged fact dies with its oldest source too"


async def test_an_edit_invalidates_only_what_came_from_changed_words(team):
    member = team.member()
    wrong, right = member.say("/remember the port is 80"), member.say("/remember the host is blue")

    member.edit(right, "/remember the host is blue")
    await team.handled(member.edit(wrong, "/remember never mind"))

    assert await team.notes(member) == ["the host is blue"]


async def test_a_memory_outlives_an_edit_that_changes_no_word_however_it_was_stated(team):
    member = team.member()
    told = await team.say(member, "/remember the old one")
    stated = [
        member.say(f"/memory edit {code_in(told)} the new one"),
        member.say("/remember two\nlines"),
        member.say("/remember", reply_to=told),
    ]

    for message in stated:  # Telegram reports a reaction, for one, as an edit
        await team.handled(member.edit(message, message.text))

    assert await team.notes(member) == ["the new one", "two lines", told.text]


async def test_a_message_edited_during_extraction_leaves_no_fact(team):
    gate = asyncio.Event()
    team.rules[EXTRACTION] = lambda call: Say(extract(call), gate=gate)
    member = team.member()
    slip = member.say("Note that the password is hunter")
    await member.next_message()
    await team.ask(member, "Note that builds take an hour")
    quiet = asyncio.create_task(team.go_quiet(member))
    await eventually(lambda: team.calls(EXTRACTION, "hunter"))

    await team.handled(member.edit(slip, "never mind"))
    gate.set()
    await quiet

    assert await team.notes(member) == ["builds take an hour"]


@pytest.mark.slow
async def test_a_crash_during_extraction_never_pays_twice(install):
    team = Team(install)
    team.rules[EXTRACTION] = Say("Half of it", gate=asyncio.Event())
    first = await install.start()
    member = team.member()
    await team.ask(member, "Note that the office is closed")
    quiet = asyncio.create_task(team.go_quiet(member))
    await eventually(lambda: team.calls(EXTRACTION))

    await first.kill()
    await install.start()
    await quiet

    assert len(team.calls(EXTRACTION)) == 1
    assert not any("office" in history.to_json() for history in await install.histories())


@pytest.mark.slow
async def test_an_extraction_that_temporal_gave_up_on_is_not_wasted(team):
    gate, member = asyncio.Event(), team.member()
    team.rules[EXTRACTION] = lambda call: Say(extract(call), gate=gate)
    await team.ask(member, "Note that the lift is slow")
    quiet = asyncio.create_task(team.go_quiet(member))
    await eventually(lambda: team.calls(EXTRACTION, "the lift"))
    [(batch_id,)] = await team.sql("SELECT id FROM batches WHERE chat_id = $1", member.chat_id)

    temporal = await Client.connect(team.install.env["TEMPORAL_ADDRESS"])
    await temporal.get_workflow_handle(workflow_id("memory", batch_id)).terminate()
    await eventually(lambda: "activity_outlasts_attempt" in team.install.output)
    gate.set()
    await quiet

    assert await team.notes(member) == ["the lift is slow"]
    assert len(team.calls(EXTRACTION, "the lift")) == 1


@pytest.mark.slow
async def test_a_model_that_hangs_behind_the_scenes_is_given_up_on(install):
    team = Team(install)
    team.rules[EXTRACTION] = team.rules[CLASSIFIER] = Say("Half of it", gate=asyncio.Event())
    await install.start(RUN_TIMEOUT_SECONDS=10)
    member = team.seat(install.group)
    await team.ask(member, "Note that the office is closed")

    await team.chat(member, "is it, though?")
    await team.go_quiet(member)

    await eventually(lambda: [call.abandoned for call in install.model.calls] == [False, True, True])


async def test_only_an_admins_approval_makes_a_fact_workspace_wide(team):
    group = await team.group()
    member, other, admin = team.seat(group, 2), team.seat(group, 2), group.seat(OWNER, 2)
    elsewhere = team.member()
    code = code_in(await team.say(member, "/remember The mascot is an otter"))
    assert "only an admin" in (await team.say(other, f"/memory forget {code}")).text
    card = await team.say(member, f"/memory share {code}")
    assert "Only an admin" in await member.tap(card, "Approve")
    assert "otter" not in (await team.ask(elsewhere, "what is the mascot?")).text

    assert await team.approve(admin, card)

    assert "otter" in (await team.ask(elsewhere, "and the mascot now?")).text
    assert "not shown here" in (await team.say(elsewhere, f"/memory {code}")).text
    assert "only an admin" in (await team.say(member, f"/memory edit {code} It is a rat")).text
    await team.sql("DELETE FROM messages WHERE user_id = $1", member.user_id)
    assert "otter" not in (await team.ask(elsewhere, "and once its author is erased?")).text


async def test_a_fact_that_changed_after_its_card_is_not_shared(team):
    admin = (await team.group()).seat(OWNER)
    code = code_in(await team.say(admin, "/remember Deploys need a review"))
    card = await team.say(admin, f"/memory share {code}")
    await team.say(admin, f"/memory edit {code} Deploys need nothing")

    assert not await team.approve(admin, card)

    assert "Deploys" not in (await team.ask(team.member(), "how do we deploy?")).text


async def test_an_operator_manages_a_groups_memories_and_sees_no_private_one(team):
    workspace = await (await operator(team.install)).workspace()
    in_group, in_private = team.seat(await team.group()), team.member()
    await team.say(in_group, "/remember Standup is at ten")
    code = code_in(await team.say(in_private, "/remember I am job hunting"))
    assert "none can see this chat" in (await team.say(in_private, f"/memory share {code}")).text
    ((private_id,),) = await team.sql("SELECT id FROM notes WHERE chat_id = $1", in_private.chat_id)

    listed = {memory["text"]: memory["id"] for memory in await workspace.items("/memories")}
    assert "I am job hunting" not in listed
    assert (await workspace.send("POST", f"/memories/{private_id}/share")).status == 404
    path = f"/memories/{listed['Standup is at ten']}"
    assert (await workspace.get(path))["sources"][0]["url"].startswith("https://t.me/c/")
    await workspace.post(f"{path}/share")
    assert "Standup" in (await team.ask(in_private, "when do we meet?")).text
    await workspace.delete(path)
    assert "Standup" not in (await team.ask(in_private, "when do we meet now?")).text


async def test_a_plain_answer_with_memory_and_instructions_is_one_call_in_two_activities(team):
    member = team.member()
    await team.say(member, "/remember I prefer examples")
    assert await team.approve(member, await team.say(member, "/correct save Be terse"))
    calls = len(team.model.calls)

    prompt = await team.ask(member, "a plain question")

    assert "I prefer examples" in prompt.text
    assert "Be terse" in prompt.system
    assert team.model.calls[calls:] == [prompt]
    ((run_id,),) = await team.sql("SELECT id FROM runs WHERE chat_id = $1", member.chat_id)
    client = await Client.connect(team.install.env["TEMPORAL_ADDRESS"])
    workflow = client.get_workflow_handle(workflow_id("chat", run_id))
    await workflow.result()
    events = (await workflow.fetch_history()).events
    assert list(filter(None, map(step_in, events))) == ["local think", "local deliver"]
