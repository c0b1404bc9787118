"""What people and operators are told when GitHub refuses or changes something."""

import pytest

from tests.automations.desk import approve, ask
from tests.budgets.teams import new_team
from tests.github.team import Team, reply_to, tool_result
from tests.install import eventually
from tests.operations.test_doctor import doctor


class TokenTeam:
    """A workspace with a token of its own, and one repository."""

    @classmethod
    async def create(cls, install, name, token):
        team = cls()
        team.repo, team.workspace = install.github.add_repository(f"tokens/{name}"), await new_team(install)
        await team.workspace.put("/github/token", {"version": 0, "token": token})
        team.row = await team.workspace.post("/repositories", {"name": team.repo.full_name})
        team.admin = await team.workspace.member("admin")
        return team


async def test_a_typo_a_revoked_token_and_single_sign_on_each_have_their_own_message(repodesk):
    hub, token = repodesk.github, repodesk.github.limited_token(contents="read")
    team = await TokenTeam.create(repodesk, "refused", token)

    async def adding(name):
        return (await team.workspace.send("POST", "/repositories", {"name": name})).body["detail"]

    assert "Check its spelling" in await adding("acme/shpo")
    assert "I can read" in await reply_to(team.admin, "/repos")
    del hub.grants[token]
    assert "expired or revoked" in await adding("acme/shop")
    checked = await team.workspace.send("POST", f"/repositories/{team.row['id']}/check-permissions")
    assert "expired or revoked" in checked.body["detail"]
    listed = await reply_to(team.admin, "/repos")
    assert "I cannot read" in listed and "expired or revoked" in listed and "I can read" not in listed
    await team.workspace.put("/github/token", {"version": 1, "token": hub.token_awaiting_sso()})
    assert "single sign-on" in await adding("acme/shop")


@pytest.mark.slow
async def test_polling_follows_a_renamed_default_branch_and_backs_off_from_a_revoked_token(repodesk):
    token = repodesk.github.limited_token(
        contents="read", issues="read", pull_requests="read", statuses="read"
    )
    team = await TokenTeam.create(repodesk, "renamed", token)
    card, _ = await ask(
        repodesk, team.admin, "propose_subscription", repo="renamed", events=["failed_checks"]
    )
    await approve(repodesk, team.admin, card)

    async def row_has(condition):
        return condition(await team.workspace.get(f"/repositories/{team.row['id']}"))

    team.repo.rename_branch("main", "trunk")
    await eventually(lambda: row_has(lambda row: row["info"]["default_branch"] == "trunk"))
    team.repo.status("trunk", "jenkins", "failure", "Agent lost", url="https://ci.example.com/7")
    post = await team.admin.next_message()
    assert "Check failed on trunk: jenkins" in post.text and "Agent lost" in post.text
    assert list(post.buttons) == ["Explain", "Fix"]

    grant = repodesk.github.grants.pop(token)
    await eventually(lambda: row_has(lambda row: row["trouble"] == "github_bad_token"))
    await _back_off_for_long(repodesk, team.row["id"])
    asked = _asked_with(repodesk, token)
    await _two_turns_pass(repodesk, team.row["id"])
    assert _asked_with(repodesk, token) == asked

    repodesk.github.grants[token] = grant
    await team.workspace.post(f"/repositories/{team.row['id']}/sync")
    team.repo.status("trunk", "lint", "failure")
    assert "Check failed on trunk: lint" in (await team.admin.next_message()).text
    await team.workspace.delete(f"/repositories/{team.row['id']}", version=team.row["version"])


def _asked_with(install, token):
    return sum(token in call.request.headers.get("Authorization", "") for call in install.github.calls)


async def _back_off_for_long(install, repository_id):
    """Dates the refusal an hour back, so that the next one is followed by the longest wait."""
    backoff = "backoffs,repository:github_bad_token"

    async def waits():
        await install.sql(
            f"UPDATE repository_polls SET state = jsonb_set(state::jsonb, '{{{backoff},since}}', "
            "to_jsonb(now() - interval '1 hour')) WHERE repository_id = $1",
            repository_id,
        )
        return await install.sql(
            "SELECT FROM repository_polls WHERE repository_id = $1 "
            f"AND (state #>> '{{{backoff},until}}')::timestamptz > now() + interval '29 min'",
            repository_id,
        )

    await eventually(waits)
    await _two_turns_pass(install, repository_id)


async def _two_turns_pass(install, repository_id):
    due, seen = "SELECT due_at FROM repository_polls WHERE repository_id = $1", set()

    async def have_passed():
        seen.add((await install.sql(due, repository_id))[0][0])
        return len(seen) > 2

    await eventually(have_passed)


async def test_a_fine_grained_token_still_shows_red_pull_requests_and_is_told_what_to_grant(repodesk):
    token = repodesk.github.limited_token(
        contents="read", issues="read", pull_requests="read", actions="read"
    )
    team = await TokenTeam.create(repodesk, "fine", token)
    team.repo.fail_job(team.repo.propose("Add coupons", by="author").head_ref)
    path = f"/repositories/{team.row['id']}"
    await reply_to(team.admin, "/inbox me author")

    assert "fails its checks" in await reply_to(team.admin, "/inbox")
    advice = (await team.workspace.post(f"{path}/check-permissions"))["advice"]
    assert advice.startswith("It lacks Commit statuses (read) for the results of Jenkins")
    assert (await team.workspace.patch(path, {"version": team.row["version"], "allows_merging": True}))[
        "allows_merging"
    ]


@pytest.mark.slow
async def test_an_installation_without_the_new_permissions_works_and_doctor_says_what_they_are_for(repodesk):
    team = await Team.create(repodesk)
    team.installation.accepted = {
        k: v for k, v in team.app.permissions.items() if k not in ("actions", "statuses")
    }
    team.repo.fail_job("main", "unit")

    read = await tool_result(repodesk, team.admin, "read_ci", repo="shop")
    [row] = await team.workspace.items("/repositories")
    checked = await team.workspace.post(f"/repositories/{row['id']}/check-permissions")
    [finding] = [
        each for each in await doctor(repodesk) if each["detail"].startswith(f"{team.repo.full_name}:")
    ]

    assert "unit: failure" in read and "Actions (read)" in read and "may not read commit statuses" in read
    assert finding["status"] == "warning"
    for advice in (checked["advice"], finding["fix"]):
        assert "Actions (write) for re-running failed jobs" in advice and "Commit statuses (read)" in advice
