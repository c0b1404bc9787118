import asyncio
import re
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest

from tests.admin.client import PASSWORD, Api, another_operator, browser, claimed_operator, operator


async def status(api, path="/session"):
    return (await api.send("GET", path)).status


def sign_in(install, name, password=PASSWORD, **headers):
    return Api(install, headers=headers).send("POST", "/session", {"name": name, "password": password})


async def test_the_link_that_serve_prints_claims_the_first_account_once(install):
    before_any_start = await install.run("token", "create", TELEGRAM_BOT_TOKEN=None)
    process = await install.start()
    (path,) = re.findall(rf"{install.url}(/admin/claim/\w+)", process.stdout)
    page = Api(install, prefix=path, headers={"Origin": install.url})
    form = {"name": " Owner@Team ", "password": PASSWORD, "again": PASSWORD}

    shown = await page.send("GET")
    short = await page.send("POST", data={"name": '"><b>', "password": "short", "again": "short"})
    mistyped = await page.send("POST", data=form | {"again": "another password"})
    foreign = await page.send("POST", data=form, headers={"Origin": "http://127.0.0.1:1"})
    racing = await asyncio.gather(page.send("POST", data=form), page.send("POST", data=form))

    assert "Claim your account" in shown.body
    assert "default-src 'none'" in shown.headers["Content-Security-Policy"]
    assert all(text in short.body for text in ("Use 12 to", "Use up to 64", "&#34;&gt;&lt;b&gt;"))
    assert "passwords differ" in mistyped.body
    assert [reply.status for reply in (short, mistyped, foreign)] == [422, 422, 403]
    assert sorted(reply.status for reply in racing) == [200, 404]
    assert await status(page, "") == 404
    owner = await browser(install, "/session", name="OWNER@team", password=PASSWORD)
    assert [each["slug"] for each in await owner.items("/workspaces")] == ["default"]
    assert (await Api(install, before_any_start.stdout.strip()).get("/operator"))["name"] == "owner@team"

    await process.stop()
    process = await install.start(PUBLIC_URL="https://desk.example/", TELEGRAM_TRANSPORT="polling")
    assert "/admin/claim/" not in process.stdout
    assert (await sign_in(install, owner.name, Origin=install.url)).status == 403
    cookie = (await sign_in(install, owner.name, Origin="https://desk.example")).headers["Set-Cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax", "Max-Age=28800"} <= set(cookie.split("; "))


async def test_a_session_is_stored_hashed_lasts_eight_hours_and_can_be_revoked(repodesk):
    first = await claimed_operator(repodesk)
    decomposed = unicodedata.normalize("NFD", PASSWORD)
    second = await browser(repodesk, "/session", name=first.name, password=decomposed)
    session = await first.get("/session")

    left = datetime.fromisoformat(session["expires_at"]) - datetime.now(UTC)
    assert timedelta(hours=7, minutes=50) < left <= timedelta(hours=8)
    stored = await repodesk.dump() + repodesk.output
    assert "scrypt$32768$8$3$" in stored
    assert not any(
        secret in stored for secret in (PASSWORD.strip(), first.headers["Cookie"].partition("=")[2])
    )

    newest, _ = await first.items("/operator/sessions")
    await first.delete(f"/operator/sessions/{newest['id']}")
    assert (await status(first), await status(second)) == (200, 401)
    await repodesk.sql(
        "UPDATE passes SET expires_at = now() WHERE operator_id = $1", session["operator"]["id"]
    )
    assert await status(first) == 401


async def test_no_kind_of_pass_stands_in_for_another(repodesk):
    link = await (await operator(repodesk)).post("/deployment/operators", {"name": "unclaimed"})
    token = (await another_operator(repodesk)).token

    assert await status(Api(repodesk, link["url"].rpartition("/")[2])) == 401
    assert await status(Api(repodesk, headers={"Cookie": f"repodesk_session={token}"})) == 401
    assert (await Api(repodesk).send("POST", "/claim", {"token": token, "password": PASSWORD})).status == 404
    assert (await sign_in(repodesk, "unclaimed", "")).status == 401


@pytest.mark.slow
async def test_guessing_is_cut_off_even_side_by_side_and_recovery_lets_the_operator_back_in(repodesk):
    account = await claimed_operator(repodesk)

    guesses = await asyncio.gather(
        *(sign_in(repodesk, account.name.upper(), f"guess {n}") for n in range(14))
    )
    right = await sign_in(repodesk, account.name)

    assert sorted(reply.status for reply in guesses) == [401] * 10 + [429] * 4
    assert right.status == 429
    assert 0 < int(right.headers["Retry-After"]) <= 900
    assert (await sign_in(repodesk, "nobody \0")).body == next(g.body for g in guesses if g.status == 401)

    (link,) = (await repodesk.run("operator", "recover", account.name)).stdout.splitlines()
    await browser(repodesk, "/claim", token=link.rpartition("/")[2], password="a new long password")
    assert await status(account) == 401
    assert (await sign_in(repodesk, account.name)).status == 401
    assert (await sign_in(repodesk, account.name, "a new long password")).status == 201


async def test_one_address_cannot_try_name_after_name_until_its_window_has_passed(repodesk):
    proxied = {"X-Forwarded-For": "192.0.2.7"}
    assert (await sign_in(repodesk, "name-1", **proxied)).status == 401
    latest_two = "SELECT id FROM sign_in_attempts ORDER BY id DESC LIMIT 2"
    await repodesk.sql(f"UPDATE sign_in_attempts SET count = 50 WHERE id IN ({latest_two})")

    assert (await sign_in(repodesk, "name-2", **proxied)).status == 429
    await repodesk.sql("UPDATE sign_in_attempts SET since = since - interval '15 minutes'")
    assert (await sign_in(repodesk, "name-2", **proxied)).status == 401


async def test_a_new_password_needs_the_old_one_and_ends_the_other_sessions(repodesk):
    here = await claimed_operator(repodesk)
    elsewhere = await browser(repodesk, "/session", name=here.name, password=PASSWORD)
    change = {"version": (await here.get("/operator"))["version"], "password": "a new long password"}

    wrong = await here.send("PUT", "/operator/password", change | {"current": PASSWORD.strip()})
    await here.put("/operator/password", change | {"current": PASSWORD})

    assert wrong.body["errors"][0]["field"] == "current"
    assert (await status(here), await status(elsewhere)) == (200, 401)
    await here.delete("/session")
    assert await status(here) == 401


@pytest.mark.slow
async def test_the_command_line_adds_and_disables_accounts_and_revokes_tokens(repodesk):
    added = await repodesk.run("operator", "add", "Scripted", TELEGRAM_BOT_TOKEN=None)
    made = await repodesk.run(
        "token", "create", "--operator", "scripted", "--label", "nightly", "--days", "1"
    )
    script = Api(repodesk, made.stdout.strip())
    second = Api(repodesk, (await script.post("/operator/tokens", {"label": "second"}))["token"])
    team = await (await another_operator(repodesk)).new_workspace()

    assert added.stdout.startswith(f"{repodesk.url}/admin/claim/")
    assert await script.items("/workspaces") == []
    await repodesk.run("operator", "give", "scripted", team.slug)
    assert await status(script, f"/workspaces/{team.id}") == 200

    listed = (await repodesk.run("token", "list", "--operator", "scripted")).stdout.splitlines()
    assert re.fullmatch(r"\S+  used \S+  nightly", listed[0])
    await repodesk.run("token", "revoke", listed[0].split()[0])
    assert (await status(script), await status(second)) == (401, 200)

    await repodesk.run("operator", "disable", "scripted")
    assert await status(second) == 401
    assert await status(Api(repodesk, prefix=""), added.stdout.strip().removeprefix(repodesk.url)) == 404
    assert re.search(r"scripted +not claimed, disabled", (await repodesk.run("operator", "list")).stdout)
    refused = await repodesk.run("operator", "add", "two words")
    assert (refused.code, refused.stdout) == (1, "")
    assert "The name should be" in refused.output
    by_hand = await (await operator(repodesk)).items("/operator/audit", action="operator.disabled")
    assert (by_hand[0]["actor"], by_hand[0]["detail"]) == ("command line", {"name": "scripted"})


async def test_managing_the_deployment_opens_nobody_elses_workspace(repodesk):
    first, other = await operator(repodesk), await claimed_operator(repodesk)
    team = await other.new_workspace()
    me, them = await first.get("/operator"), await other.get("/operator")

    assert await status(first, f"/workspaces/{team.id}") == 404
    assert team.id not in [each["id"] for each in await first.items("/workspaces")]
    assert (await first.send("POST", f"/deployment/operators/{them['id']}/link")).status == 403
    assert them["id"] not in [entry["operator_id"] for entry in await first.items("/operator/audit")]
    myself = await first.send(
        "PATCH", f"/deployment/operators/{me['id']}", {"version": me["version"], "disabled": True}
    )
    assert myself.status == 409

    await first.patch(f"/deployment/operators/{them['id']}", {"version": them["version"], "disabled": True})
    assert await status(other) == 401
    assert (await sign_in(repodesk, other.name)).status == 401


async def test_an_owner_gives_a_workspace_and_takes_it_back_but_never_leaves_it_unowned(repodesk):
    team, guest = await (await another_operator(repodesk)).new_workspace(), await another_operator(repodesk)
    (own,) = await team.items("/operators")

    grant = await team.post("/operators", {"name": guest.name})

    shared = await guest.workspace(team.id)
    await shared.change(name="Renamed")
    assert (await shared.send("DELETE", f"/operators/{own['id']}", version=1)).status == 403
    assert (
        await shared.send("PATCH", f"/operators/{grant['id']}", {"version": 1, "owns": True})
    ).status == 403
    assert (await team.send("DELETE", f"/operators/{own['id']}", version=1)).status == 409
    assert (await team.send("PATCH", f"/operators/{own['id']}", {"version": 1, "owns": False})).status == 409
    await team.delete(f"/operators/{grant['id']}", version=1)
    assert await status(shared, "") == 404
    assert [(entry["action"], entry["actor"]) for entry in await team.items("/audit")] == [
        ("grant.removed", f"operator {team.api.name}"),
        ("workspace.changed", f"operator {guest.name}"),
        ("grant.added", f"operator {team.api.name}"),
        ("workspace.created", f"operator {team.api.name}"),
    ]
