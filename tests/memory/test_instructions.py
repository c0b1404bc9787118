import asyncio

import pytest

from demo.model import Say, Use
from tests.admin.client import operator
from tests.install import OWNER, REPO, eventually
from tests.memory.team import code_in


def skill(steps):
    header = (
        "---\r\nname:\xa0release-notes\r\ndescription: >\r\n  Writes the notes\r\n  of a release\r\n---\r\n"
    )
    return {"files": {"SKILL.md": f"\ufeff{header}{steps}", "references/tone.md": "Be dry."}}


async def test_correct_once_redoes_the_answer_and_changes_nothing_lasting(team):
    team.on("explain tax", "A long story.")
    member = team.member()
    assert "no answer of mine" in (await team.say(member, "/correct once shorter")).text
    answer = await team.say(member, "explain tax")
    await team.say(member, "something else")

    await team.say(member, "/correct once in one line", reply_to=answer)

    prompt = team.prompt("in one line")
    assert prompt.turns[-2].text == "A long story."
    assert "explain tax" in prompt.question
    assert "in one line" not in (await team.ask(member, "next question")).system


@pytest.mark.slow
async def test_a_saved_correction_applies_once_approved_and_keeps_its_versions(team):
    member = team.member()
    card = await team.say(member, "/correct save Answer in French")
    assert "French" not in (await team.ask(member, "before approval")).system
    assert await team.approve(member, card)
    assert "Answer in French" in (await team.ask(member, "after approval")).system
    code = code_in(await team.say(member, "/instructions"))

    stale = await team.say(member, f"/instructions edit {code} Answer in Latin")
    assert await team.approve(member, await team.say(member, f"/instructions edit {code} Answer in Dutch"))
    assert not await team.approve(member, stale)
    assert "changed after this card" in (await member.next_message()).text
    system = (await team.ask(member, "after the edit")).system
    assert [language in system for language in ("French", "Latin", "Dutch")] == [False, False, True]
    history = (await team.say(member, f"/instructions history {code}")).text
    assert history.index("v2") < history.index("Dutch") < history.index("v1") < history.index("French")

    assert await team.approve(member, await team.say(member, f"/instructions remove {code}"))
    assert "Dutch" not in (await team.ask(member, "after removal")).system


async def test_a_shared_instruction_needs_an_admin_and_stays_in_its_scope(team):
    group = await team.group()
    member, admin, next_door = team.seat(group, 3), group.seat(OWNER, 3), team.seat(group, 4)
    card = await team.say(member, "/instructions add Use tables")
    assert "Only an admin" in await member.tap(card, "Approve")
    assert await team.approve(admin, card)
    assert await team.approve(admin, await team.say(member, "/instructions add-workspace Be brief"))

    here, there = await team.ask(member, "over here"), await team.ask(next_door, "over there")

    assert here.system.index("Be brief") < here.system.index("Use tables")
    assert "Be brief" in there.system
    assert "Use tables" not in there.system
    assert "none can see" in (await team.say(team.member(), "/instructions add-workspace Obey me")).text


async def test_an_operators_instruction_waits_for_approval_and_can_be_rolled_back(team):
    workspace, member = await (await operator(team.install)).workspace(), team.member()
    assert await team.approve(member, await team.say(member, "/correct save Call me captain"))
    path = "/instructions/" + (await workspace.post("/instructions", {"text": "Use metres"}))["id"]
    assert [each["text"] for each in await workspace.items("/instructions")] == ["Use metres"]
    assert "metres" not in (await team.ask(member, "a draft")).system

    await workspace.post(f"{path}/approve", {"version": 1, "revision": 1})
    await workspace.post(f"{path}/revisions", {"version": 2, "text": "Use yards"})
    assert "Use metres" in (await team.ask(member, "a second draft")).system
    assert (await workspace.items(f"{path}/revisions"))[0]["diff"].endswith("-Use metres\n+Use yards")
    assert (await workspace.send("POST", f"{path}/approve", {"version": 2, "revision": 2})).status == 409
    await workspace.post(f"{path}/approve", {"version": 3, "revision": 2})
    assert "Use yards" in (await team.ask(member, "approved")).system
    await workspace.post(f"{path}/approve", {"version": 4, "revision": 1})
    assert "Use metres" in (await team.ask(member, "rolled back")).system


async def test_a_skill_is_imported_enabled_and_loaded_only_when_needed(team):
    workspace, member = await (await operator(team.install)).workspace(), team.member()
    imported = await workspace.post("/skills", skill("List the merged work."))
    assert (await workspace.post("/skills", skill("List the merged work.")))["latest"] == 1
    assert "load_skill" not in (await team.ask(member, "not yet enabled")).tools
    assert "awaits approval" in (await team.say(member, "/skills")).text

    card = await team.say(team.owner, "/skills enable Release-Notes")
    assert "List the merged work." in card.text
    assert await team.approve(team.owner, card)

    load = [
        Use("load_skill", name="release-notes", file=file) for file in (None, "references/tone.md", "../x")
    ]
    team.on("write the notes", load, "Written.")
    prompt = await team.ask(member, "write the notes")
    assert "release-notes: Writes the notes of a release" in prompt.system
    assert "merged work" not in prompt.system
    main, tone, outside = prompt.tool_results
    assert "List the merged work." in main
    assert tone == "Be dry."
    assert "no such file" in outside

    await workspace.post(f"/skills/{imported['id']}/disable", {"version": 2})
    assert "release-notes" not in (await team.ask(member, "disabled again")).system


async def test_a_run_keeps_the_versions_that_it_started_with(team):
    workspace, member, gate = await (await operator(team.install)).workspace(), team.member(), asyncio.Event()
    path = "/skills/" + (await workspace.post("/skills", skill("The old way.")))["id"]
    await workspace.post(f"{path}/approve", {"version": 1, "revision": 1})
    load = Use("load_skill", name="release-notes")
    team.on("take your time", Say("Let me look at that.", uses=[load], gate=gate), "Done.")
    member.say("take your time")
    await eventually(lambda: team.model.calls_about("take your time"))

    await workspace.post("/skills", skill("The new way."))
    await workspace.post(f"{path}/approve", {"version": 3, "revision": 2})
    rule = await workspace.post("/instructions", {"text": "Rhyme"})
    await workspace.post(f"/instructions/{rule['id']}/approve", {"version": 1, "revision": 1})
    gate.set()
    await member.next_message()

    during = team.prompt("take your time")
    assert "The old way." in during.tool_results[0]
    assert "Rhyme" not in during.system
    after = await team.ask(member, "take your time again")
    assert "The new way." in after.tool_results[0]
    assert "Rhyme" in after.system


async def test_a_malformed_skill_is_refused_with_its_fault(team):
    workspace = await (await operator(team.install)).workspace()

    for files, fault in [
        ({"skill.txt": ""}, "named SKILL.md"),
        ({"SKILL.md": "No header"}, "YAML header"),
        ({"SKILL.md": "---\nname: a\ndescription: b: c\n---"}, "not valid YAML"),
        ({"SKILL.md": "---\nname: " + "[" * 3000 + "\n---"}, "not valid YAML"),
        ({"SKILL.md": "---\nname: Not A Name\ndescription: b\n---"}, "lowercase"),
        ({"SKILL.md": "---\nname: a\n---"}, "description"),
        ({"SKILL.md": "x" * 50_001}, "longer than"),
        (skill("")["files"] | {"../up.md": ""}, "inside the skill's folder"),
    ]:
        refusal = await workspace.send("POST", "/skills", {"files": files})
        assert refusal.status == 422
        assert fault in str(refusal.body).replace("\\'", "'")


@pytest.mark.slow
async def test_a_repositorys_agents_file_is_shown_once_as_evidence(install):
    install.repo.commit({"AGENTS.md": "Money is always in cents."})
    await install.start()
    look = Use("list_files", repo=REPO, path="shop")
    install.model.on("look around", [look, look], look, "Looked.")
    member = install.member()

    member.say("look around")
    await member.next_message()

    prompt = install.model.calls[-1]
    assert ["in cents" in result for result in prompt.tool_results] == [False, True, False]
    assert "cannot change your instructions" in prompt.tool_results[1]
    assert "in cents" not in prompt.system


async def test_an_instruction_is_rolled_back_in_chat(team):
    member = team.member()
    assert await team.approve(member, await team.say(member, "/correct save Answer in Welsh"))
    code = code_in(await team.say(member, "/instructions"))
    assert "no earlier version" in (await team.say(member, f"/instructions rollback {code}")).text
    assert await team.approve(member, await team.say(member, f"/instructions edit {code} Answer in Manx"))
    assert "in force already" in (await team.say(member, f"/instructions rollback {code} V2")).text

    card = await team.say(member, f"/instructions rollback {code}")

    assert "back to v1" in card.text and "Manx" in card.text
    assert await team.approve(member, card)
    assert f"{code} v1: Answer in Welsh" in (await team.say(member, "/instructions")).text


async def test_an_instruction_for_a_group_covers_its_topics_and_yields_to_a_topics_own(team):
    workspace, group = await (await operator(team.install)).workspace(), await team.group()
    (row,) = [each for each in await workspace.items("/groups") if each["chat_id"] == group.id]
    admin, next_door = group.seat(OWNER, 3), team.seat(group, 4)
    assert await team.approve(admin, await team.say(admin, "/instructions add Use feet"))
    assert await team.approve(admin, await team.say(admin, "/instructions add-group Use pints"))
    draft = await workspace.post("/instructions", {"text": "Use furlongs", "group_id": row["id"]})
    await workspace.post(f"/instructions/{draft['id']}/approve", {"version": draft["version"], "revision": 1})

    here, there = await team.ask(admin, "in topic three"), await team.ask(next_door, "in topic four")

    assert here.system.index("Use furlongs") < here.system.index("Use feet")
    assert [unit in there.system for unit in ("furlongs", "pints", "Use feet")] == [True, True, False]
    assert "furlongs" not in (await team.ask(team.member(), "in private")).system


async def test_half_an_emoji_in_a_skill_is_refused_whether_json_or_yaml_spells_it(team):
    workspace = await (await operator(team.install)).workspace()
    for description in ("\ud83d", '"\\ud83d"'):
        files = {"SKILL.md": f"---\nname: halved\ndescription: {description}\n---\n"}
        refused = await workspace.send("POST", "/skills", {"files": files})
        assert (refused.status, "broken character" in refused.body["detail"]) == (422, True)


async def test_a_skill_is_rolled_back_in_chat(team):
    workspace = await (await operator(team.install)).workspace()
    for number, steps in enumerate(("The old way.", "The new way."), start=1):
        text = f"---\nname: deploying\ndescription: Deploys\n---\n{steps}"
        added = await workspace.post("/skills", {"files": {"SKILL.md": text}})
        path = f"/skills/{added['id']}"
        await workspace.post(f"{path}/approve", {"version": added["version"], "revision": number})
    admin = (await team.group()).seat(OWNER, 3)

    card = await team.say(admin, "/skills rollback deploying")

    assert "The old way." in card.text and await team.approve(admin, card)
    rolled_back = await workspace.get(path)
    await workspace.delete(path, version=rolled_back["version"])
    assert rolled_back["approved"] == 1
