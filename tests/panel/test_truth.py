"""In a browser: a page says what is so, does what it says once, and does it to the right thing."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.async_api import expect

from demo.model import ModelStandIn
from demo.standin import Answer
from tests.admin.client import PASSWORD, claimed_operator, new_user_id, operator, reply_to
from tests.budgets.teams import equip, set_budget
from tests.install import OWNER, REPO, eventually
from tests.panel.furnished import SKILL
from tests.panel.tab import claimed

pytestmark = pytest.mark.slow
_sessions = {}


@pytest.fixture
async def team(repodesk, tab):
    """A new workspace, open in the browser of the operator who manages the deployment."""
    if repodesk not in _sessions:
        _sessions[repodesk] = await claimed(repodesk)
    team = await (await operator(repodesk)).new_workspace()
    team.home = f"{repodesk.url}/admin/workspaces/{team.slug}"
    await tab.sign_in(_sessions[repodesk])
    return team


def row(tab, text):
    return tab.page.get_by_role("row").filter(has_text=text).first


async def test_a_double_click_changes_a_password_once_and_a_reload_makes_no_second_token(repodesk, tab):
    await tab.sign_in(session := await claimed_operator(repodesk))
    await tab.page.goto(f"{repodesk.url}/admin/operator")
    await tab.click("Change your password")
    await tab.submit_twice({"Current": PASSWORD, "Password": PASSWORD * 2})
    await tab.sees("Done: change your password")

    await tab.click("Create a token")
    await tab.submit({"Label": "For a script"})
    token = await tab.page.locator("code").inner_text()
    await tab.page.reload()

    await tab.sees(token)
    assert len(await session.items("/operator/tokens")) == 1


async def test_a_shared_providers_model_is_really_tried_and_anothers_model_is_refused(repodesk, tab):
    session, owner = await claimed_operator(repodesk), await operator(repodesk)
    await tab.sign_in(session)
    team = await session.new_workspace()
    async with ModelStandIn(model="their-model") as theirs:
        for name, model in (("Ours", repodesk.model), ("Theirs", theirs)):
            new = {"name": name, "base_url": model.base_url, "api_key": model.api_key, "verify": True}
            provider = await owner.post("/providers", new)
            await owner.post(f"/providers/{provider['id']}/grants", {"operator": session.name})
        await tab.page.goto(f"{repodesk.url}/admin/workspaces/{team.slug}/models")
        for purpose, fault in (("transcription", "a model of Ours"), ("chat", "does not know that model")):
            await tab.go("Models")
            await row(tab, purpose).get_by_role("link", name="Select").click()
            await tab.page.get_by_label("Provider").select_option(label="Theirs")
            await tab.submit({"Model": repodesk.model.model}, refused=422)
            await tab.sees_beside("Model", fault)
        assert await team.items("/models") == []

        await tab.submit({"Model": "their-model"})

        assert len(theirs.calls_about("Say OK")) >= 1
    await expect(row(tab, "their-model").get_by_role("link")).to_have_text(["Select", "Deselect"])


async def test_a_schedule_is_not_done_when_its_card_is_refused_and_daily_stays_daily(repodesk, team, tab):
    await team.post("/members", {"user_id": new_user_id(), "name": "Never wrote"})
    await tab.page.goto(f"{team.home}/automations")
    await tab.click("Propose a schedule")
    await tab.page.get_by_label("Repeat").select_option("daily")
    await tab.page.get_by_label("mon", exact=True).check()
    await tab.submit({"Time": "9:00"}, refused=422)
    await tab.sees("A daily schedule has no weekdays")
    await tab.page.get_by_label("mon", exact=True).uncheck()
    await tab.submit({"Time": "9:00"}, refused=422)
    await tab.sees_beside("Time zone", "^No time zone is set. Name a zone or a city")

    await tab.submit({"Time zone": "Berlin"}, refused=409)

    await tab.sees("The card could not be sent")
    assert await team.items("/approvals", state="pending") == []


async def test_each_way_to_miss_a_repository_has_its_own_message(repodesk, team, tab, monkeypatch):
    github, said = repodesk.github, set()
    await team.put("/github/token", {"version": 0, "token": github.token})
    await tab.page.goto(f"{team.home}/repositories")
    await tab.click("Add a repository")
    awaiting_sso = github.grant_of(github.token_awaiting_sso())
    for name, grant_of in (
        ("acme/shpo", github.grant_of),
        (REPO, lambda _: None),
        (REPO, lambda _: awaiting_sso),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(github, "grant_of", grant_of)
            await tab.submit({"Name": name}, refused=422)
        said.add((await tab.page.locator(".error").inner_text()).replace(name, ""))
    assert len(said) == 3

    github.add_repository("acme/gone", files={"README.md": "Soon gone"})
    await tab.submit({"Name": "acme/gone"})
    with monkeypatch.context() as patch:
        patch.setattr(
            github, "find_repository", lambda name, find=github.find_repository: _unless_gone(find(name))
        )
        await tab.click("Sync")
        await tab.sees("acme/gone could not be synced")
    tab.expect_refusal(409)


def _unless_gone(repository):
    return None if repository and repository.full_name == "acme/gone" else repository


async def test_a_tool_is_granted_to_the_workspace_of_its_tab(repodesk, team, tab):
    command = [sys.executable, str(Path(__file__).parents[1] / "plugins/notes_server.py")]
    server = {"command": command, "env": {"NOTES": str(repodesk.folder)}}
    plugin = await team.api.post("/plugins", {"name": "notes", "server": server, "timeout_seconds": 200})
    plugin = await team.api.post(f"/plugins/{plugin['id']}/discover")
    await tab.page.goto(f"{team.home}/plugins")
    other = await tab.page.context.new_page()
    await other.goto(f"{repodesk.url}/admin/workspaces/default")

    await tab.click("notes")
    await tab.click("Grant")
    await tab.sees(f"In the workspace {team.name}")
    await tab.click("Grant this tool")

    (grant,) = await team.items("/plugin-grants")
    assert await (await team.api.workspace()).items("/plugin-grants") == []
    await expect(tab.page.locator("tr", has=tab.page.locator(".badge.good"))).to_contain_text(grant["tool"])
    names = [name for tool in plugin["tools"] for name in tool["parameters"].get("properties", {})]
    await expect(tab.page.locator("[data-label=Parameters] code")).to_have_text(names)
    await tab.save("granted")
    await tab.click("Replace the server")
    await tab.submit({"Command": ""}, refused=422)
    await tab.sees("Give the new server's command or address")
    await other.goto(f"{repodesk.url}/admin/plugins/{plugin['id']}")
    await expect(other.get_by_role("link", name="Grant", exact=True)).to_have_count(0)


async def test_a_diff_is_against_what_is_in_force_and_no_draft_or_file_is_lost(team, tab):
    path = "/instructions/" + (await team.post("/instructions", {"text": "One"}))["id"]
    await team.post(f"{path}/revisions", {"version": 1, "text": "Two\nMore"})
    for version, revision in ((2, 2), (3, 1)):
        await team.post(f"{path}/approve", {"version": version, "revision": revision})
    await team.post(f"{path}/revisions", {"version": 4, "text": "Two\nMore!"})

    await tab.page.goto(team.home + path)

    await expect(tab.page.locator(".diff").first).to_contain_text("-One+Two+More!")
    await tab.save("revisions")
    await tab.click("Reword")
    await expect(tab.page.get_by_label("Text")).to_have_value("Two\nMore!")
    skill = await team.post("/skills", {"files": {"SKILL.md": SKILL, "tone.md": "Be dry."}})
    await tab.page.goto(f"{team.home}/skills/{skill['id']}")
    await tab.click("Import a skill")
    await tab.page.get_by_label("SKILL.md").fill(f"{SKILL}And why.")
    await tab.click("Import a skill")
    newest, _ = await team.items(f"/skills/{skill['id']}/revisions")
    assert newest["files"] == {"SKILL.md": f"{SKILL}And why.", "tone.md": "Be dry."}


async def test_an_unlisted_model_is_priced_in_its_own_currency_and_a_month_has_its_own_charges(
    repodesk, team, tab
):
    member = await team.member()
    provider = await equip(team, repodesk.model, prices=None)
    await reply_to(member, "anything")
    await repodesk.idle()
    await tab.page.goto(f"{team.home}/usage")
    await tab.sees("Price unknown")
    await expect(tab.page.locator("main")).not_to_contain_text("$0.00")
    await tab.go("Models", "Models and budget")
    await tab.click("Change the budget")
    await tab.submit({"Per month": "500"})
    await tab.sees("every request is refused for now")
    await tab.click("Continue")

    await tab.click("Set prices")
    await tab.submit({"Input": "710", "Output": "1420", "Currency": "cny", "Exchange rate": "7.1"})

    await expect(row(tab, "chat")).to_contain_text("710 CNY ($100.00)")
    assert await tab.inspect("prices") == []
    assert "budget" not in await reply_to(member, "anything else")
    await tab.page.goto(f"{repodesk.url}/admin{provider}?search=never-listed")
    await expect(row(tab, "never-listed").get_by_role("link")).to_have_text("Set prices")
    await tab.page.goto(f"{team.home}/usage")
    await expect(tab.page.locator("#table1")).to_contain_text("reported")
    await tab.submit({"Month, in UTC": f"{datetime.now(UTC) - timedelta(days=40):%Y-%m}"})
    await tab.sees("No model was called in this month")


async def test_the_audit_names_who_changed_which_thing_from_what_to_what(repodesk, team, tab):
    default = await team.api.workspace()
    admin = repodesk.telegram.private(OWNER, name="Olga")
    await reply_to(admin, "hello")
    await reply_to(admin, "/policy check make lint")
    await reply_to(admin, "/policy check make test")
    for limit in ("5", "7.5"):
        await set_budget(team, per_month=limit)

    await tab.page.goto(f"{repodesk.url}/admin/workspaces/{default.slug}/audit")

    await expect(row(tab, "Coding policy changed")).to_contain_text("Olga")
    await expect(row(tab, "Coding policy changed")).to_contain_text("Checks: make lint → make test")
    await tab.save("audit")
    await tab.click(REPO)
    await tab.sees("Coding policies")
    await tab.page.goto(f"{team.home}/audit")
    await tab.submit({"Action": "Budget changed"})
    await expect(tab.page.locator("tbody tr")).to_have_count(2)
    await expect(row(tab, "Budget changed")).to_contain_text("Per month: $5.00 → $7.50")


async def test_a_name_is_found_behind_hundreds_of_newer_rows(repodesk, team, tab):
    seat = repodesk.telegram.private(new_user_id(), name="Early")
    await team.post("/members", {"user_id": seat.user_id})
    await reply_to(seat, "anything")
    await repodesk.sql(
        """INSERT INTO members SELECT (jsonb_populate_record(m, jsonb_build_object(
            'id', 'ffffffff-ffff-7fff-8fff-' || lpad(n::text, 12, '0'),
            'user_id', 8000000 + n, 'name', 'Later'
        ))).* FROM members m, generate_series(1, 250) n WHERE user_id = $1""",
        seat.user_id,
    )

    await tab.page.goto(f"{team.home}/runs")

    await expect(tab.page.locator("tbody")).to_contain_text("Early")
    await expect(tab.page.locator("option", has_text="Early")).to_have_count(1)


async def test_settling_an_effect_keeps_its_duration(repodesk, team):
    seat = await team.member()
    repodesk.telegram.inject("sendMessage", Answer(502, when=lambda sent: sent["chat_id"] == seat.chat_id))
    seat.say("/status")
    (effect,) = await eventually(lambda: team.items("/effects", state="unknown"))

    resolved = await team.post(f"/effects/{effect['id']}/resolve", {"happened": True})

    assert resolved["settled_at"] == effect["settled_at"]
