import pytest

from demo.github import secondary_rate_limit
from demo.model import Use
from demo.standin import Answer, Hold
from tests.github.team import Team, ask_for_code, proposal, reply_to, sign_in, tool_result, tool_results
from tests.install import eventually

NOT_CONNECTED = "not one of the connected repositories"


@pytest.fixture
async def team(repodesk):
    return await Team.create(repodesk, {"README.md": "The secret recipe\n"})


async def read(team, seat, repo=None):
    name = repo or team.repo.full_name
    return await tool_result(team.install, seat, "read_file", repo=name, path="README.md")


async def stored(team):
    [repository] = await team.workspace.items("/repositories")
    return repository


async def noticed(team, **expected):
    async def as_expected():
        return expected.items() <= (await stored(team)).items()

    await eventually(as_expected)


async def test_a_member_reads_a_repository_only_while_github_says_they_may(team):
    member = await team.person("read")
    assert "secret recipe" in await read(team, member)

    del team.repo.collaborators[member.login]
    assert NOT_CONNECTED in await read(team, member)
    assert team.repo.full_name not in await reply_to(member, "/repos")

    team.repo.collaborators[member.login] = "read"
    team.install.github.inject("get_repository", Answer(502))
    assert "could not check your access" in await read(team, member)
    assert "secret recipe" in await read(team, member)
    assert team.repo.full_name in await reply_to(member, "/repos")


async def test_someone_without_access_cannot_tell_that_a_repository_is_connected(team):
    unconnected, outsider = await team.workspace.member(), await team.person(None)

    for seat in (unconnected, outsider):
        assert await read(team, seat) == await read(team, seat, "other/thing")
        assert team.repo.full_name not in await reply_to(seat, "/repos") + team.install.model.calls[-1].system
    assert "/github connect" in await read(team, unconnected)


async def test_access_on_github_is_not_enough_without_the_workspace(repodesk, team):
    other = await Team.create(repodesk)
    team.repo.collaborators[other.admin.login] = "read"

    assert "Nothing new" in await reply_to(other.admin, "/github sync")
    assert NOT_CONNECTED in await read(team, other.admin)


async def test_only_an_admin_adds_repositories_and_members_then_see_them(team):
    member, docs = await team.person("write"), team.add_repository("docs")
    docs.collaborators |= {member.login: "admin", team.admin.login: "write"}
    team.installation.add(docs)

    assert docs.full_name not in await reply_to(member, "/github sync")
    assert "Only an admin" in await reply_to(member, "/github remove shop")
    assert f"Added {docs.full_name}" in await reply_to(team.admin, f"/github SYNC {docs.html_url}/")
    assert docs.full_name in await reply_to(member, "/repos")
    assert "Removed" in await reply_to(team.admin, "/github remove docs")
    assert NOT_CONNECTED in await read(team, member, docs.full_name)


async def test_an_issue_is_written_by_the_app_with_a_token_for_that_and_nothing_else(repodesk, team):
    card = await proposal(repodesk, team.admin, "propose_issue", repo="shop", title="From the App")
    repodesk.github.inject("create_issue", Answer(502, after=True))
    await team.admin.tap(card, "Approve")

    assert "Opened" in (await team.admin.next_message()).text
    assert [issue.user.login for issue in team.repo.issues] == ["repodesk[bot]"]
    grant = repodesk.github.calls_to("create_issue")[-1].grant
    assert (grant.permissions, grant.repositories) == ({"issues": "write"}, [team.repo])


async def test_an_approval_after_access_was_lost_on_github_writes_nothing(repodesk, team):
    member = await team.person("write")
    card = await proposal(repodesk, member, "propose_issue", repo="shop", title="Too late")
    del team.repo.collaborators[member.login]
    await member.tap(card, "Approve")

    assert "The issue was not opened" in (await member.next_message()).text
    assert team.repo.issues == []


async def test_an_approval_outlasts_a_rate_limit_on_the_access_check(repodesk, team):
    card = await proposal(repodesk, team.admin, "propose_issue", repo="shop", title="Patient")
    repodesk.github.inject("get_repository", secondary_rate_limit(1))
    await team.admin.tap(card, "Approve")

    assert "Opened" in (await team.admin.next_message()).text


async def test_losing_access_after_an_unconfirmed_write_does_not_claim_that_nothing_was_written(
    repodesk, team
):
    member = await team.person("write")
    card = await proposal(repodesk, member, "propose_issue", repo="shop", title="Unsure")
    repodesk.github.inject("create_issue", Answer(502, after=True))
    search = repodesk.github.inject("list_issues", Answer(502))
    await member.tap(card, "Approve")
    await search.reached.wait()
    del team.repo.collaborators[member.login]

    assert "did not confirm the issue" in (await member.next_message()).text
    assert len(team.repo.issues) == 1


async def test_calls_side_by_side_spend_a_refresh_token_once(repodesk, team):
    github = repodesk.github
    for grant in github.grants.values():
        if grant.through_app and grant.user.login == team.admin.login:
            grant.expires_at = grant.expires_at.replace(year=2000)
    before = len(github.calls_to("create_user_token"))

    results = await tool_results(repodesk, team.admin, *[Use("list_releases", repo="shop")] * 8)

    assert results == ["None."] * 8
    assert len(github.calls_to("create_user_token")) == before + 1


async def test_a_revoked_authorization_ends_access_even_without_its_webhook(repodesk, team):
    repodesk.github.webhooks.paused = True
    team.app.revoke_authorization(team.admin.login)
    repodesk.github.webhooks.paused = False

    assert "/github connect" in await read(team, team.admin)
    assert await team.workspace.items("/github/identities") == []


async def test_disconnecting_forgets_and_revokes_the_token(repodesk, team):
    [token] = [
        t for t, g in repodesk.github.grants.items() if g.through_app and g.user.login == team.admin.login
    ]
    kept = await repodesk.dump() + repodesk.output
    assert not any(
        secret in kept or secret.encode().hex() in kept for secret in (token, team.app.client_secret)
    )

    assert "Disconnected" in await reply_to(team.admin, "/github disconnect")

    await repodesk.github.until(lambda: token not in repodesk.github.grants)
    assert NOT_CONNECTED in await read(team, team.admin)


async def test_a_github_account_stands_for_its_last_telegram_user(repodesk, team):
    second = await team.workspace.member()
    assert team.repo.full_name in await sign_in(repodesk, second, team.admin.login)

    assert NOT_CONNECTED in await read(team, team.admin)


async def test_a_sign_in_that_fails_says_why(repodesk, team):
    member = await team.workspace.member()
    team.app.enter_code(await ask_for_code(member), "nobody", approve=False)
    assert "declined on GitHub" in (await member.next_message()).text

    await ask_for_code(member)
    team.app.device_codes[-1].expires_at = team.app.device_codes[-1].expires_at.replace(year=2000)
    assert "code has expired" in (await member.next_message()).text

    team.app.device_flow_enabled = False
    refusal = await reply_to(member, "/github connect")
    team.app.device_flow_enabled = True
    assert "Enable Device Flow" in refusal
    assert "private chat" in await reply_to(repodesk.group.seat(repodesk.member().user_id), "/github connect")


async def test_a_sign_in_survives_github_failing_after_it_gave_the_tokens(repodesk, team):
    repodesk.github.inject("get_user", Answer(502))

    assert "Connected as lucky" in await sign_in(repodesk, await team.workspace.member(), "lucky")


async def test_a_group_uses_only_what_an_admin_attached(repodesk, team):
    chat_id = -1_000_000_000_000 - team.admin.user_id
    group = repodesk.telegram.group(chat_id, admins=[team.admin.user_id])
    await repodesk.sql(
        "INSERT INTO groups (id, created_at, workspace_id, chat_id, title, from_settings, version) "
        "VALUES (gen_random_uuid(), now(), $1, $2, '', false, 1)",
        team.workspace.id,
        chat_id,
    )
    admin = group.seat(team.admin.user_id)
    assert NOT_CONNECTED in await read(team, admin)
    assert team.repo.full_name not in await reply_to(admin, "/repos") + await reply_to(
        admin, "/github attach x/y"
    )

    assert "can now use" in await reply_to(admin, "/github attach shop")
    assert "secret recipe" in await read(team, admin)

    card = await proposal(repodesk, admin, "propose_issue", repo="shop", title="Detached meanwhile")
    minting = repodesk.github.inject("create_installation_token", Hold())
    await admin.tap(card, "Approve")
    await minting.reached.wait()
    assert "no longer uses" in await reply_to(admin, "/github detach shop")
    minting.released.set()
    assert "no longer connected" in (await admin.next_message()).text
    assert team.repo.issues == []

    [(group_id,)] = await repodesk.sql("SELECT id FROM groups WHERE chat_id = $1", chat_id)
    attached, repository = f"/groups/{group_id}/repositories", await stored(team)
    await team.workspace.post(attached, {"repository_id": repository["id"]})
    assert team.repo.full_name in await reply_to(admin, "/repos")
    await team.workspace.delete(f"{attached}/{repository['id']}")
    assert await team.workspace.items(attached) == []


async def test_a_thread_loses_what_it_read_and_its_tools_with_the_repository(repodesk, team):
    topic = repodesk.telegram.private(team.admin.user_id, topic_id=7)

    async def prompt(question):
        question += f" in {team.organization}?"
        repodesk.model.on(question, "Fine.")
        await reply_to(topic, question)
        return repodesk.model.calls_about(question)[-1]

    assert "secret recipe" in await read(team, topic)
    before = await prompt("And what else")
    assert "Removed" in await reply_to(topic, "/github remove shop")
    after = await prompt("And what now")

    assert "secret recipe" in before.text
    assert "secret recipe" not in after.text
    assert {"read_file", "list_issues", "propose_issue"} <= set(before.tools) - set(after.tools)
    assert "query_chat_history" in after.tools


async def test_installing_the_app_connects_the_repository_for_its_admin(team):
    docs = team.add_repository("docs")
    docs.collaborators[team.admin.login] = "admin"
    team.installation.add(docs, by=team.admin.login)

    assert f"I connected {docs.full_name}" in (await team.admin.next_message()).text


async def test_a_workspace_gets_no_repository_by_making_its_installer_an_admin(repodesk, team):
    member, grasping = await team.person("read"), await team.workspace.api.new_workspace()
    await grasping.post("/members", {"user_id": member.user_id, "role": "admin"})
    own = team.add_repository("own")
    own.collaborators[member.login] = "admin"

    team.installation.add(own, by=member.login)

    await repodesk.github.webhooks.settled()
    synced = "SELECT FROM github_identities WHERE user_id = $1 AND installed_ids::text IN ('{}', '[]')"
    await eventually(lambda: repodesk.sql(synced, member.user_id))
    assert await grasping.items("/repositories") == []


async def test_a_rename_keeps_the_repository_and_its_old_name_can_be_reused(team):
    before = await stored(team)
    team.repo.rename(f"{team.organization}/store")
    team.add_repository("shop", {"README.md": "Another thing"})

    await noticed(team, id=before["id"], full_name=team.repo.full_name)
    assert "secret recipe" in await read(team, team.admin, "store")


async def test_a_rename_is_noticed_without_its_webhook(repodesk, team):
    repodesk.github.webhooks.paused = True
    team.repo.rename(f"{team.organization}/store")
    repodesk.github.webhooks.paused = False

    assert await tool_result(repodesk, team.admin, "list_issues", repo="shop") == "None."
    assert (await stored(team))["full_name"] == team.repo.full_name


async def test_removal_suspension_and_a_new_installation_are_followed(team):
    team.installation.remove(team.repo)
    await noticed(team, trouble="github_not_installed")
    assert NOT_CONNECTED in await read(team, team.admin)

    team.installation.add(team.repo)
    await noticed(team, trouble=None)
    team.installation.suspend()
    await noticed(team, trouble="github_not_installed")

    team.installation.uninstall()
    again = team.app.install(team.repo)
    await noticed(team, trouble=None, installation_id=again.id)
    assert "secret recipe" in await read(team, team.admin)


@pytest.mark.parametrize("permission", ["write", "read"])
async def test_a_transfer_is_followed_only_if_whoever_connected_it_can_still_write(
    repodesk, team, permission
):
    buyer = f"buyer-of-{team.organization}"
    theirs = team.app.install(repodesk.github.add_repository(f"{buyer}/site"))
    team.repo.collaborators[team.admin.login] = permission
    team.repo.rename(f"{buyer}/shop")

    if permission == "write":
        await noticed(team, full_name=f"{buyer}/shop", installation_id=theirs.id, trouble=None)
    else:
        await noticed(team, trouble="github_transferred")
        assert "transferred" in await read(team, team.admin, "shop")
