import html
import re

import aiohttp
import pytest

from tests.admin.client import another_operator, operator
from tests.budgets.teams import new_team
from tests.github.team import Team, enter_app, reply_to, sign_in, tool_result


async def create_by_manifest(api, **choices):
    """What a browser does. Returns the set-up link and the last page."""
    link = (await api.post("/github/app/setup", choices))["url"]
    async with aiohttp.ClientSession() as browser:
        page = await (await browser.get(link)).text()
        action, manifest = (
            html.unescape(re.search(f'{name}="([^"]+)"', page)[1]) for name in ("action", "value")
        )
        return link, await (await browser.post(action, data={"manifest": manifest})).text()


@pytest.mark.slow
async def test_the_app_is_created_from_a_manifest_and_takes_over_a_repository_from_the_token(install):
    public = {"PUBLIC_URL": install.url, "TELEGRAM_TRANSPORT": "polling"}
    server = await install.start()
    api, github = await operator(install), install.github
    assert "no GitHub App" in await reply_to(install.owner, "/github connect")

    link, page = await create_by_manifest(api, name="Shop Desk", organization="acme")

    app = github.github_app
    assert "Enable Device Flow" in page and "/apps/shop-desk/installations/new" in page
    assert app.webhook_url is None
    async with aiohttp.request("GET", link) as again:
        assert again.status == 404
    assert (await api.send("POST", "/github/app/setup", {})).status == 409
    assert app.client_secret not in str(await api.get("/github/app")) + await install.dump() + install.output

    app.device_flow_enabled = True
    app.install(install.repo)
    install.repo.collaborators["boss"] = "admin"
    await sign_in(install, install.owner, "boss")
    [before] = await (await api.workspace()).items("/repositories")
    assert "Added acme/shop" in await reply_to(install.owner, "/github sync")
    assert await tool_result(install, install.member(), "list_issues", repo="shop") == "None."
    assert github.calls_to("list_issues")[-1].grant.installation

    await server.stop()
    await install.start(GITHUB_TOKEN=None, GITHUB_REPOS=None, **public)
    [after] = await (await api.workspace()).items("/repositories")
    assert (after["id"], after["is_shared"]) == (before["id"], False)
    assert "/github connect" in await tool_result(install, install.member(), "list_issues", repo="shop")

    await api.delete("/github/app", version=(await api.get("/github/app"))["version"])
    assert "/github connect" in await tool_result(install, install.owner, "list_issues", repo="shop")

    await create_by_manifest(api)
    assert github.github_app.webhook_url == f"{install.url}/webhooks/github"
    github.github_app.install(install.repo)
    await github.webhooks.settled()
    assert [delivery.statuses for delivery in github.webhooks.deliveries] == [[204]]
    assert (await (await api.workspace()).post(f"/repositories/{after['id']}/sync"))["trouble"] is None


async def test_an_app_entered_by_hand_is_checked_with_github(repodesk):
    app, api = await enter_app(repodesk), await operator(repodesk)
    version = (await api.get("/github/app"))["version"]

    async def enter(**fields):
        return await api.send("PUT", "/github/app", {"version": version, "app_id": app.id, **fields})

    broken = "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----"
    for fields in (
        {"private_key": "hunter2"},
        {"private_key": broken},
        {"app_id": 1, "private_key": app.private_key},
    ):
        refusal = await enter(**fields)
        assert refusal.status == 422
        assert "private_key" in str(refusal.body) and fields["private_key"][-40:] not in str(refusal.body)
    app.permissions["issues"] = "read"
    lacking = await enter()
    app.permissions["issues"] = "write"
    assert "issues: write" in lacking.body["detail"]

    assert (await enter(private_key='"' + app.private_key.replace("\n", "\\n") + '"')).body[
        "has_webhook_secret"
    ]
    assert (await enter()).status == 409
    other = await another_operator(repodesk)
    assert (await other.send("DELETE", "/github/app", version=version + 1)).status == 403


async def test_an_operator_connects_only_what_their_own_github_account_can_write_to(repodesk):
    theirs, api = await Team.create(repodesk), await another_operator(repodesk)
    workspace = await api.new_workspace()
    seat = await workspace.member("owner")
    await repodesk.sql("UPDATE operators SET telegram_user_id = $1 WHERE name = $2", seat.user_id, api.name)

    async def add(name=theirs.repo.full_name):
        return (await workspace.send("POST", "/repositories", {"name": name})).status

    assert await add() == await add("acme/shop") == 422
    theirs.repo.collaborators["operator"] = "read"
    await sign_in(repodesk, seat, "operator")
    assert await add() == 422
    assert await workspace.post("/repositories/discover") == {"names": []}

    theirs.repo.collaborators["operator"] = "write"
    assert await workspace.post("/repositories/discover") == {"names": [theirs.repo.full_name]}
    elsewhere = await api.new_workspace()
    assert await elsewhere.post("/repositories/discover") == {"names": []}
    assert [await add(f" {theirs.repo.html_url.upper()}.git "), await add()] == [201, 409]


async def test_a_workspace_can_share_a_token_of_its_own(repodesk):
    github, workspace = repodesk.github, await new_team(repodesk)
    repo, member = github.add_repository("solo/notes"), await workspace.member()
    repo.collaborators["solo"] = "admin"
    token = github.user("solo").token

    assert (await workspace.send("PUT", "/github/token", {"version": 0, "token": "ghp_wrong"})).status == 422
    assert await workspace.put("/github/token", {"version": 0, "token": f" {token}\n"}) == {
        "version": 1,
        "login": "solo",
    }
    assert "solo/notes" in (await workspace.post("/repositories/discover"))["names"]
    added = await workspace.post("/repositories", {"name": "solo/notes"})
    assert "# notes" in await tool_result(repodesk, member, "read_file", repo="notes", path="README.md")
    assert token not in await repodesk.dump()

    repo.rename("solo/diary")
    assert (await workspace.post(f"/repositories/{added['id']}/sync"))["full_name"] == "solo/diary"
    await workspace.delete("/github/token", version=1)
    assert "no GitHub token" in await tool_result(
        repodesk, member, "read_file", repo="diary", path="README.md"
    )
    await workspace.delete(f"/repositories/{added['id']}", version=added["version"])
    assert await workspace.items("/repositories") == []


async def test_what_the_settings_connect_cannot_be_removed_or_detached(repodesk):
    workspace = await (await operator(repodesk)).workspace()
    [repository] = [found for found in await workspace.items("/repositories") if found["from_settings"]]
    [(group,)] = await repodesk.sql("SELECT id FROM groups WHERE from_settings")

    assert await workspace.items(f"/groups/{group}/repositories") == [repository]
    assert (await workspace.send("DELETE", f"/groups/{group}/repositories/{repository['id']}")).status == 409
    assert (await workspace.send("DELETE", f"/repositories/{repository['id']}", version=1)).status == 409
