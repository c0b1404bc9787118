import asyncio
import copy
import secrets

import pytest
from sqlalchemy import LargeBinary

from demo.model import Say, Use
from infra.db.lifetimes import Lifetime, lifetime, personal
from infra.db.schema import schema
from models.rows import Document, Prose
from tests.admin.client import operator
from tests.coding.processes import running_with
from tests.install import STRANGER, eventually
from tests.operations.at_work import at_work

# Tables that can hold text and are not subject to retention, each with the reason why that is right.
LASTING = {
    "what operators and admins set up": """
        bot budgets captures coding_policies github_app_setups github_apps github_tokens groups invitations
        keys_in_use operators passes plugin_grants plugins provider_models providers repositories
        review_policies selections sign_in_attempts workspaces members opencode_topics opencode_hosts
    """,
    "a person's own, until they delete or erase it": """
        automations guidance revisions github_identities inbox_settings
    """,
    "ids, codes and figures only": "audit logs tombstones repository_polls",
    "names and fixed sentences, deleted when the fault ends": "conditions",
    "emptied once handled, and deleted by retention if parked": "updates github_news",
}


def test_every_table_that_can_hold_text_expires_or_is_known_to_last():
    lasting = set(" ".join(LASTING.values()).split())
    textual = [
        table
        for table in schema().tables.values()
        if any(isinstance(column.type, Prose | Document | LargeBinary) for column in table.c)
    ]
    uncovered = {table.name for table in textual if lifetime(table) is Lifetime.STANDING} - lasting
    assert not uncovered, (
        "give it an ActorRow's columns or a cascading parent, or say in LASTING why it lasts"
    )
    for table in textual:
        assert lifetime(table) is not Lifetime.CONTENT or table in personal()


def test_every_tenant_row_is_deleted_with_its_workspace():
    for table in schema().tables.values():
        if "workspace_id" in table.c and table.name != "jobs":  # a job outlives it, to stop its workflow
            assert [key.ondelete for key in table.c.workspace_id.foreign_keys] == ["CASCADE"], table.name


async def everything_kept(install):
    files = [path.read_bytes() for path in install.home.rglob("*") if path.is_file()]
    histories = [str(history.events) for history in await install.histories()]
    payloads = [file.decode(errors="replace") for file in files]
    return "\n".join([await install.dump(), install.output, *histories, *payloads])


async def exchange(seat, text, **how):
    seat.say(text, **how)
    return await seat.next_message()


async def test_after_erasure_a_planted_phrase_is_nowhere_and_does_not_come_back(repodesk):
    phrase, gate = f"zebra{secrets.token_hex(4)}", asyncio.Event()
    person, other = repodesk.member(), repodesk.member()
    topic = repodesk.group.seat(person.user_id)
    beside = repodesk.group.seat(other.user_id)
    repodesk.model.on(phrase, f"About {phrase}.")
    first = person.say(f"what is {phrase}?")
    await person.next_message()
    await exchange(person, f"/remember the password is {phrase}")
    await repodesk.proposal(person, f"File {phrase}")
    in_group = topic.say(f"/ask in the group, what is {phrase}?")
    await repodesk.telegram.until(lambda: any(phrase in m.text for m in beside.bot_messages), 60)
    repodesk.model.on("look it up please", Use("query_chat_history", query="group"), "Found it.")
    beside.say("/ask look it up please", reply_to=in_group)
    await repodesk.telegram.until(lambda: any("Found it." in m.text for m in beside.bot_messages), 60)
    repodesk.model.on("go on about", Say(f"More on {phrase}.", gate=gate))
    person.say(f"go on about {phrase}")
    (running,) = await eventually(lambda: repodesk.model.calls_about(f"go on about {phrase}"))
    await eventually(lambda: running.paused)
    charges = await repodesk.sql("SELECT id FROM charges")

    assert "30 days" in (await exchange(person, "/privacy")).text
    card = await exchange(person, "/privacy  DELETE")
    assert phrase in await repodesk.dump()
    await person.tap(card, "Erase my data")
    assert (await person.next_message()).text == "Your data is erased."
    await eventually(lambda: running.abandoned)

    old = copy.deepcopy(person.chat.message_json(first))
    old["date"] -= 60
    await repodesk.telegram.confirmed(repodesk.telegram.push({"message": old}))
    await repodesk.telegram.confirmed(person.edit(first, f"edited {phrase}"))
    repodesk.model.on("a fresh start", "Hello again.")
    assert (await exchange(person, "a fresh start")).text == "Hello again."
    assert phrase not in await everything_kept(repodesk)
    assert "look it up please" in await repodesk.dump()
    assert set(charges) <= set(await repodesk.sql("SELECT id FROM charges"))

    assert await repodesk.sql(  # a worker that was too slow to hear of it
        """INSERT INTO deliveries
           SELECT (jsonb_populate_record(d, jsonb_build_object(
               'id', gen_random_uuid(), 'key', 'late', 'text', $2::text, 'subject_id', t.subjects->>0))).*
           FROM deliveries d JOIN tombstones t USING (user_id) WHERE user_id = $1 LIMIT 1 RETURNING id""",
        person.user_id,
        phrase,
    )

    async def is_gone():
        return not await repodesk.sql("SELECT FROM deliveries WHERE key = 'late'")

    await eventually(is_gone)


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("command", "button"), [("delete", "Erase my data"), ("delete workspace", "Delete the workspace")]
)
async def test_erasure_stops_each_kind_of_running_work_and_removes_its_folders(install, command, button):
    async with at_work(install) as work:
        folders = install.home / "tasks"
        assert len(list(folders.glob("?" * 32))) == 2  # the task's and the review's
        assert work.phrase in await everything_kept(install)

        work.owner.say(f"/privacy {command}")
        await work.owner.tap(await work.hear("It cannot be undone"), button)

        await eventually(lambda: not running_with(work.phrase))
        await eventually(lambda: all(call.abandoned for call in work.prompts))
        await eventually(lambda: not list(folders.glob("?" * 32)), timeout=120)
        work.gate.set()

        async def all_workflows_have_ended():
            return not await install.sql("SELECT FROM jobs")

        await eventually(all_workflows_have_ended, timeout=120)
        kept = await everything_kept(install)
        assert work.phrase not in kept and work.job.title not in kept
        assert (work.job.branches, work.pr.reviews) == ([], [])
        said = [message.text for seat in (work.owner, work.topic) for message in seat.bot_messages]
        assert not any("A quiet day" in text or "The turn is done" in text for text in said)
        assert '"level": "error"' not in install.output
        # As the confirmation says, OpenCode's own store is not RepoDesk's to erase.
        stored = (work.bot.machine.home / ".local/share/opencode").glob("*.db*")
        assert any(work.phrase.encode() in path.read_bytes() for path in stored)


async def test_only_the_person_who_asked_confirms_and_a_stranger_can_erase_too(repodesk):
    asker, other = (repodesk.group.seat(repodesk.member().user_id) for _ in range(2))
    asker.say("/privacy delete")
    card = await eventually(
        lambda: next((m for m in asker.bot_messages if "Erase my data" in m.buttons), None)
    )
    assert "Only the person who asked" in await other.tap(card, "Erase my data")
    assert "Only an owner" in (await exchange(repodesk.member(), "/privacy delete workspace")).text

    name = f"Visitor{secrets.token_hex(3)}"
    stranger = repodesk.telegram.private(STRANGER + 1, name=name)
    await exchange(stranger, "hello")
    assert name in await repodesk.dump()
    assert "/privacy delete confirm" in (await exchange(stranger, "/privacy delete")).text
    assert (await exchange(stranger, "/privacy delete confirm")).text == "Your data is erased."
    assert name not in await repodesk.dump()


async def test_an_owner_deletes_a_workspace_from_telegram_or_the_api(repodesk):
    api = await operator(repodesk)
    by_chat, by_api = await api.new_workspace(), await api.new_workspace()
    owner = await by_chat.member("owner")
    phrase = f"okapi{secrets.token_hex(4)}"
    await exchange(owner, f"/remember {phrase}")

    await owner.tap(await exchange(owner, "/privacy delete workspace"), "Delete the workspace")
    assert (await owner.next_message()).text == "The workspace is deleted."
    assert phrase not in await repodesk.dump()
    assert (await by_chat.send("GET")).status == 404

    read = await by_api.get()
    assert (await by_api.send("DELETE", version=read["version"], slug="other")).status == 422
    assert (await by_api.send("DELETE", version=99, slug=read["slug"])).status == 409
    await by_api.delete(version=read["version"], slug=read["slug"])
    assert (await by_api.send("GET")).status == 404
    assert (await api.items("/operator/audit"))[0]["action"] == "workspace.deleted"


async def age(install, days):
    for table in schema().tables.values():
        if "created_at" in table.c:
            await install.sql(f"UPDATE {table.name} SET created_at = created_at - interval '{days} days'")
    await install.sql("DELETE FROM jobs")


@pytest.mark.slow
async def test_content_expires_by_its_workspaces_retention_and_the_ledger_after_90_days(install):
    serving, api = await install.start(), await operator(install)
    brief, usual = await api.workspace(), await api.new_workspace()
    version = (await brief.get())["version"]
    for days in (0, 91):
        assert (
            await brief.send("PUT", "/settings/retention", {"version": version, "days": days})
        ).status == 422
    await brief.put("/settings/retention", {"version": version, "days": 2})
    member = install.member()
    await exchange(member, "an ancient question")
    await install.idle()
    await age(install, 88)
    await exchange(member, "an expired question")
    await exchange(member, "/remember an expired memory")
    await exchange(await usual.member(), "/remember a lasting memory")
    await install.idle()
    await age(install, 3)
    await exchange(member, "a recent question")
    await install.idle()
    await serving.stop()
    await install.sql("DELETE FROM jobs")

    young = await install.sql("SELECT id FROM charges WHERE created_at > now() - interval '90 days'")

    await install.start("worker")

    async def ledger_is_trimmed():
        old = "WHERE created_at < now() - interval '90 days'"
        return not await install.sql(f"SELECT FROM charges {old} UNION ALL SELECT FROM effects {old}")

    await eventually(ledger_is_trimmed)
    kept = await install.dump()
    assert "an ancient" not in kept and "an expired" not in kept
    assert "a recent question" in kept and "a lasting memory" in kept
    assert young and set(await install.sql("SELECT id FROM charges")) == set(young)
