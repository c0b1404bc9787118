import secrets
import sys
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.model import Use
from models.plugins.tables import model_name
from tests.admin.client import another_operator, operator
from tests.budgets.teams import equip
from tests.install import eventually

KEY = "plugin-key-0123456789"
NOTES = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


@dataclass
class Installed:
    """A plugin, a workspace to grant it to, and a member of that workspace."""

    install: object
    team: object
    member: object
    view: dict
    folder: Path

    @property
    def path(self):
        return f"/plugins/{self.view['id']}"

    @property
    def notes(self):
        return "".join(path.read_text() for path in self.folder.glob("notes")).split("\n")[:-1]

    def grant_of(self, tool, read_only=False):
        return {
            "plugin_id": self.view["id"],
            "revision": self.view["revision"],
            "tool": tool,
            "read_only": read_only,
        }

    async def grant(self, *tools, read_only=False):
        return [await self.team.post("/plugin-grants", self.grant_of(tool, read_only)) for tool in tools]

    def use(self, tool, **arguments):
        return Use(f"{self.view['name']}__{tool}", **arguments)

    async def ask(self, *uses, member=None):
        """The model's last call, once the member has its answer."""
        question, member = f"question {secrets.token_hex(4)}", member or self.member
        self.install.model.on(question, *([list(uses)] if uses else []), f"Answered {question}.")
        member.say(question)
        while (await member.next_message()).text != f"Answered {question}.":
            pass
        return self.install.model.calls_about(question)[-1]

    async def card(self, use):
        await self.ask(use)
        return await self.install.telegram.until(
            lambda: next((m for m in self.member.bot_messages if "Approve" in m.buttons), None)
        )

    async def told(self, words):
        return await self.install.telegram.until(
            lambda: next((m for m in self.member.bot_messages if words in m.text), None)
        )


async def installed(install, folder, server=None):
    api = await operator(install)
    server = server or {"command": NOTES, "env": {"NOTES": str(folder), "API_KEY": KEY}}
    new = await api.post(
        "/plugins", {"name": f"p{secrets.token_hex(4)}", "server": server, "timeout_seconds": 120}
    )
    view = await api.post(f"/plugins/{new['id']}/discover")
    team = await api.new_workspace()
    await equip(team, install.model)
    return Installed(install, team, await team.member(), view, folder)


@pytest.fixture
async def notes(repodesk, tmp_path):
    return await installed(repodesk, tmp_path)


@pytest.mark.slow
async def test_a_public_server_answers_in_the_workspace_it_was_granted_to_and_no_other(repodesk, tmp_path):
    clock = await installed(repodesk, tmp_path, {"command": f"'{sys.executable}' -m mcp_server_time"})
    await clock.grant("convert_time", read_only=True)
    use = clock.use("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")

    converted, ungranted = (await clock.ask(use, clock.use("get_current_time", timezone="UTC"))).tool_results
    assert "T21:00:00+09:00" in converted and "no such tool" in ungranted
    elsewhere = await clock.ask(use, member=repodesk.member())
    assert "no such tool" in elsewhere.tool_results[0] and clock.view["name"] not in str(elsewhere.tools)


async def test_a_tool_that_is_not_read_only_runs_once_and_only_after_approval(notes):
    await notes.grant("write")
    card = await notes.card(notes.use("write", text="pay *now*\u202e"))
    assert '"text": "pay *now*\\u202e"' in card.text and notes.notes == []

    for _ in range(2):
        notes.member.start_tap(card, "Approve")

    await notes.told("Written.")
    assert notes.notes == ["pay *now*\u202e"]


async def test_the_model_is_given_an_approved_calls_result_once_and_goes_on(notes):
    await notes.grant("flood")
    model, name = notes.install.model, notes.view["name"]
    model.on("x" * 3456, f"{name} sent a lot.")

    notes.member.start_tap(await notes.card(notes.use("flood", text="3456")), "Approve")

    await notes.told(f"{name} sent a lot.")
    await notes.install.idle()
    [call] = model.calls_about("x" * 3456)
    assert "Answered question" in call.text
    assert "That is the start of 3,456 characters." in notes.member.bot_messages[-2].text


async def test_an_approval_does_not_outlive_its_grant(notes):
    (grant,) = await notes.grant("write")
    card = await notes.card(notes.use("write", text="late"))
    await notes.team.delete(f"/plugin-grants/{grant['id']}")
    notes.member.start_tap(card, "Approve")
    await notes.told("its grant was withdrawn")
    assert notes.notes == []


async def test_arguments_that_the_plugin_would_refuse_get_no_card(notes):
    await notes.grant("write")
    deep = reduce(lambda inner, _: [inner], range(150), [0] * 1000)
    mistakes = {"text": 5}, {"text": "x" * 13_000}, {"text": "", "more": deep}
    call = await notes.ask(*(notes.use("write", **arguments) for arguments in mistakes))
    assert call.tool_results == [
        "Error: text: 5 is not of type 'string'",
        "Error: The arguments are over the limit of 12,000 characters.",
        "Error: Laid out for approval, the arguments are over 24,000 characters.",
    ]
    assert not any(message.buttons for message in notes.member.bot_messages)


async def test_a_changed_tool_list_needs_a_new_grant(notes):
    await notes.grant("write", read_only=True)
    (notes.folder / "description").write_text("Now does something else.")
    use = notes.use("write", text="one")

    assert "has changed its tools" in (await notes.ask(use)).tool_results[0]
    assert (await notes.team.api.get(notes.path))["changed"]
    rediscovered = await notes.team.api.post(f"{notes.path}/discover")
    assert "no such tool" in (await notes.ask(use)).tool_results[0]
    assert [grant["in_force"] for grant in await notes.team.items("/plugin-grants")] == [False]
    assert (await notes.team.send("POST", "/plugin-grants", notes.grant_of("write"))).status == 409
    assert notes.notes == []

    notes.view = rediscovered
    await notes.grant("write", read_only=True)
    assert (await notes.ask(use)).tool_results == ["Written."]


async def test_a_plugin_that_dies_floods_or_hangs_fails_its_call_and_not_the_run(notes):
    await notes.grant("die", "flood", "hang", "echo", read_only=True)
    uses = notes.use("die", text=""), notes.use("flood", text="9000000"), notes.use("echo", text="fine")
    died, flooded, echoed = (await notes.ask(*uses)).tool_results
    assert "stopped before it answered" in died and "size limit" in flooded and echoed == "fine"

    await notes.team.api.change(notes.path, timeout_seconds=1)
    assert "did not answer in time" in (await notes.ask(notes.use("hang", text=""))).tool_results[0]


@pytest.mark.slow
async def test_an_approved_call_cut_off_by_a_crash_is_not_made_again(install, tmp_path):
    serving = await install.start()
    notes = await installed(install, tmp_path)
    await notes.grant("hang")
    notes.member.start_tap(await notes.card(notes.use("hang", text="once")), "Approve")
    await eventually(lambda: notes.notes)
    plugin = psutil.Process(int((tmp_path / "pid").read_text()))
    await serving.kill()
    plugin.kill()

    await install.start()
    await notes.told("It may have acted, so I will not call it again")
    assert notes.notes == ["once"]


async def test_a_plugins_secrets_are_neither_shown_nor_stored_in_the_clear(notes):
    await notes.grant("environment", read_only=True)
    (seen,) = (await notes.ask(notes.use("environment", text=""))).tool_results
    assert "API_KEY" in seen and "OPENAI" not in seen
    everything = f"{seen} {notes.view} {await notes.install.dump()} {notes.install.output}"
    assert KEY not in everything and KEY.encode().hex() not in everything


async def test_only_the_deployments_operator_installs_and_grants(notes):
    other = await another_operator(notes.install)
    theirs = await other.new_workspace()
    assert (
        await other.send("POST", "/plugins", {"name": "mine", "server": {"command": NOTES}})
    ).status == 403
    assert (await theirs.send("POST", "/plugin-grants", notes.grant_of("write"))).status == 403


async def test_mistakes_in_an_installation_are_named(notes):
    api = notes.team.api
    for server in (
        {},
        {"command": NOTES, "url": "https://example.com"},
        {"url": "file:///x"},
        {"command": "'a"},
    ):
        assert (await api.send("POST", "/plugins", {"name": "bad", "server": server})).status == 422
    taken = {"name": f" {notes.view['name'].upper()} ", "server": {"command": NOTES}}
    assert (await api.send("POST", "/plugins", taken)).status == 409
    assert "echo, write" in str(
        (await notes.team.send("POST", "/plugin-grants", notes.grant_of("wrote"))).body
    )

    await notes.grant("echo")
    view = await api.change(notes.path, server={"command": ["no-such-program"]})
    assert "command was not found" in str((await api.send("POST", f"{notes.path}/discover")).body)
    await api.delete(notes.path, version=view["version"])
    assert await notes.team.items("/plugin-grants") == []


@given(st.text(), st.text())
def test_every_tool_gets_a_name_of_its_own_that_providers_accept(one, other):
    name = model_name("notes", one)
    assert len(name) <= 64 and name.isascii() and name.replace("-", "_").isidentifier()
    assert (name == model_name("notes", other)) == (one == other)
