"""Chores, reviews and merges, from the question to what GitHub holds afterwards."""

import pytest

from demo.github import Protection
from demo.model import Use
from demo.standin import Answer, HangUp, Hold
from tests.automations.desk import automate, fire
from tests.github.team import Team, proposal, reply_to, tool_result, tool_results
from tests.github.test_trouble import TokenTeam
from tests.install import OWNER, REPO


@pytest.fixture
async def team(repodesk):
    return await Team.create(repodesk, {"cart.py": "a\n"})


def change(action, subject=None, value=""):
    return {"action": action, "number": subject.number if subject else 0, "value": value}


def card_for(install, seat, *changes):
    return proposal(install, seat, "propose_changes", repo="shop", changes=list(changes))


def refusals(install, seat, *changes):
    return tool_results(install, seat, *(Use("propose_changes", repo="shop", changes=[c]) for c in changes))


async def approve(seat, card):
    await seat.tap(card, "Approve")
    return (await seat.next_message()).text


async def test_one_card_makes_every_kind_of_chore_as_the_person_and_shows_each_result(repodesk, team):
    repo, seat = team.repo, await team.person("write")
    repo.milestones, repo.collaborators["colleague"] = ["v1", "Spring, 2027"], "write"
    repo.labels.append("needs: a/b, c")
    repodesk.github.teams["core"] = ["colleague"]
    original, copy = repo.open_issue("Slow cart", labels=["enhancement"]), repo.open_issue("Cart is slow")
    old = repo.open_issue("Old")
    old.assign("colleague")
    old.close()
    pull = repo.propose("Speed up", draft=True)
    job = repo.fail_job(pull.head_ref, "unit")
    repo.commit({"later.py": "x\n"})

    card = await card_for(
        repodesk,
        seat,
        change("label", original, " BUG, documentation"),
        change("label", original, "needs: a/b, c"),
        change("unlabel", original, "Enhancement"),
        change("assign", original, "me, @stranger"),
        change("milestone", original, "spring, 2027"),
        change("title", original, "The *cart*\nis slow"),
        change("close", copy, "Duplicate of #1"),
        change("reopen", old),
        change("unassign", old, "Colleague"),
        change("ready", pull),
        change("request_review", pull, f"colleague {team.organization}/core"),
        change("rerun", pull),
        change("request_changes", pull, "Add a test."),
        change("update_branch", pull),
    )
    assert original.labels == ["enhancement"] and f"as {seat.login} (your account)" in card.text
    told = await approve(seat, card)

    assert told.startswith("Made 16 of 17 changes") and "stranger: not done, because GitHub ignored" in told
    assert (card.text.count("✓"), card.text.count("✗")) == (16, 1)
    assert original.labels == ["bug", "documentation", "needs: a/b, c"]
    assert [user.login for user in original.assignees] == [seat.login]
    assert (original.milestone, original.title) == ("Spring, 2027", "The *cart* is slow")
    assert (copy.state, copy.state_reason, copy.duplicate_of) == ("closed", "duplicate", original)
    assert (old.state, old.assignees, pull.draft, job.run.attempt) == ("open", [], False, 2)
    assert ([user.login for user in pull.requested_reviewers], pull.requested_teams) == (
        ["colleague"],
        ["core"],
    )
    assert [(r.user.login, r.state, r.body) for r in pull.reviews] == [
        (seat.login, "CHANGES_REQUESTED", "Add a test.")
    ]
    assert repo.read("later.py", pull.head_ref) == "x\n"


async def test_each_change_needs_the_persons_own_permission_when_proposed_and_when_made(repodesk, team):
    repo, seat = team.repo, await team.person("read")
    theirs, own, pull = (
        repo.open_issue("Theirs"),
        repo.open_issue("Own", by=seat.login),
        repo.propose("Change"),
    )

    label, close, rerun, merge, unknown = await refusals(
        repodesk,
        seat,
        change("label", own, "bug"),
        change("close", theirs),
        change("rerun", pull),
        change("merge", pull),
        {"action": "close", "number": 99},
    )
    assert "needs triage access" in label and "needs triage access" in close and "needs write access" in rerun
    assert "merging are off" in merge and "has no #99" in unknown

    repo.collaborators[seat.login] = "triage"
    [typo] = await refusals(repodesk, seat, change("label", own, "bugg"))
    assert "is not one of the repository's labels: bug, " in typo
    card = await card_for(repodesk, seat, change("close", theirs), change("close", own))
    repo.collaborators[seat.login] = "read"

    assert "needs triage access" in await approve(seat, card)
    assert (theirs.state, own.state) == ("open", "closed")


async def test_a_merge_is_bound_to_its_commit_and_never_uses_an_admins_way_past_protection(repodesk, team):
    repo, admin = team.repo, team.admin
    repo.merge_methods = ["squash"]
    pull = repo.propose("Add coupons", approved_by=["colleague"])
    repo.status(pull.head_ref, "jenkins", "success")
    assert "approve and merge" in await reply_to(admin, f"/github merging  {repo.html_url}/ ON")

    card = await card_for(repodesk, admin, change("merge", pull))
    for words in (pull.head_sha[:7], "into main, squashed", "Checks: 1 passed", "approved by colleague"):
        assert words in card.text
    first_look = repodesk.github.inject("get_pull", Hold(when=lambda call: team.organization in str(call)))
    await admin.tap(card, "Approve")
    await first_look.reached.wait()
    repo.commit({"late.py": "x\n"}, branch=pull.head_ref)
    first_look.released.set()
    assert "it was pushed to after this card" in (await admin.next_message()).text

    card = await card_for(repodesk, admin, change("merge", pull))
    assert "on an earlier commit" in card.text
    repo.protection = Protection(approvals=2)
    assert "protection is not met" in await approve(admin, card)

    repo.protection = Protection()
    for check in ("jenkins", "lint"):  # the second fails while the card shows the first as failing
        card = await card_for(repodesk, admin, change("merge", pull))
        repo.status(pull.head_ref, check, "failure")
        assert "a check has failed since" in await approve(admin, card)

    card = await card_for(repodesk, admin, change("merge", pull))
    pull.review("It deletes the orders.", "CHANGES_REQUESTED", by="colleague")
    assert "has requested changes since" in await approve(admin, card)

    both = [change("update_branch", pull), change("merge", pull)]
    assert "card of its own" in await tool_result(
        repodesk, admin, "propose_changes", repo="shop", changes=both
    )

    card = await card_for(repodesk, admin, change("merge", pull))
    await reply_to(admin, f"/github merging {repo.full_name} off")
    assert "merging are off" in await approve(admin, card)
    assert not any(call.repo is repo for call in repodesk.github.calls_to("merge_pull"))


async def test_a_push_or_a_close_shuts_the_cards_of_that_pull_request_and_no_other(repodesk):
    team = await TokenTeam.create(repodesk, "shop", repodesk.github.token)  # no webhook tells of it
    repo, admin = team.repo, team.admin
    pushed, closed, untouched = pulls = [repo.propose(f"Change {number}") for number in range(3)]
    await reply_to(admin, f"/github merging {repo.full_name} on")
    first, second, third = [await card_for(repodesk, admin, change("merge", pull)) for pull in pulls]

    repo.commit({"late.py": "x\n"}, branch=pushed.head_ref)
    closed.close()

    await repodesk.telegram.until(lambda: not (first.buttons or second.buttons))
    assert "Nothing was done. I cannot merge #1: it was pushed to" in first.text
    assert "I cannot merge #2: it is not open" in second.text
    assert (await approve(admin, third)).endswith(": done.") and untouched.merged_by


async def test_with_a_shared_token_only_an_admin_merges_under_its_name_and_nobody_approves(repodesk):
    member, owner, pull = repodesk.member(), repodesk.telegram.private(OWNER), repodesk.repo.propose("Shared")
    assert "Only an admin" in await reply_to(member, f"/github merging {REPO} on")
    assert "shared token's name" in await reply_to(owner, f"/github merging {REPO} on")

    assert "Only an admin" in (await refusals(repodesk, member, change("merge", pull)))[0]
    assert "nobody can approve" in (await refusals(repodesk, owner, change("approve", pull)))[0]
    card = await card_for(repodesk, owner, change("review", pull, "@repodesk fix"), change("merge", pull))
    assert "as token-owner (the shared account, not yours)" in card.text
    repodesk.github.inject("create_review", HangUp(after=True))
    repodesk.github.inject("merge_pull", Answer(502, after=True))

    assert "Made 2 of 2" in await approve(owner, card)
    [review] = pull.reviews
    assert "<!-- repodesk:" in review.body and pull.merged_by.login == "token-owner"
    await reply_to(owner, f"/github merging {REPO} off")


@pytest.mark.slow
async def test_checking_again_only_looks_and_never_goes_on_to_merge(repodesk, team):
    pull = team.repo.propose("Add coupons")
    await reply_to(team.admin, f"/github merging {team.repo.full_name} on")
    card = await card_for(repodesk, team.admin, change("approve", pull), change("merge", pull))
    repodesk.github.inject("create_review", HangUp())
    await team.admin.tap(card, "Approve")
    doubt = await team.admin.next_message()
    assert "did not confirm" in doubt.text and "an earlier change" in doubt.text

    pull.review(state="APPROVED", by=team.admin.login)
    await team.admin.tap(doubt, "Check again")

    assert "Made 1 of 2" in (await team.admin.next_message()).text and pull.state == "open"


@pytest.mark.slow
async def test_a_card_is_not_called_done_when_an_operator_settles_one_of_its_changes(repodesk, team):
    issues = [team.repo.open_issue(title) for title in ("Slow cart", "Old")]
    labels = [change("label", issue, "bug") for issue in issues]
    card = await card_for(repodesk, team.admin, *labels)
    repodesk.github.inject("add_labels", HangUp(times=2))
    assert "Made 0 of 2" in await approve(team.admin, card)
    first, second = await team.workspace.items("/effects", state="unknown", kind="github_change")

    await team.workspace.post(f"/effects/{first['id']}/resolve", {"happened": True})
    assert [each["state"] for each in await team.workspace.items("/approvals")] == ["uncertain"]
    await team.workspace.post(f"/effects/{second['id']}/resolve", {"happened": False})

    await repodesk.telegram.until(lambda: "only part of it was done" in card.text)


async def test_an_automation_cannot_even_propose_a_merge(repodesk, team):
    pull = team.repo.propose("Add coupons")
    await reply_to(team.admin, f"/github merging {team.repo.full_name} on")
    use = Use("propose_changes", repo="shop", changes=[change("merge", pull)])
    automation = await automate(repodesk, team.admin, task="prompt", text="merge whatever is green")
    repodesk.model.on("merge whatever is green", use, "I could not.")

    await fire(repodesk, automation)

    assert "never approves or merges" in repodesk.model.calls_about("whatever is green")[-1].tool_results[0]


async def test_ci_is_read_by_any_way_of_naming_it_and_a_log_can_be_paged(repodesk, team):
    repo = team.repo
    pull = repo.propose("Add coupons")
    job = repo.fail_job(pull.head_ref, "unit", "first words\n" + "filler\n" * 3000 + "E   assert 1 == 2\n")
    repo.status(pull.head_ref, "jenkins", "failure", "Agent lost")
    refs = ["#1", " 1 ", "PR 1", f"{pull.html_url}/checks", pull.head_ref, pull.head_sha[:8]]
    refs += [job.run.html_url, f"{job.html_url}?pr=1#step:2:9", str(job.run.id)]

    *reads, page, missing, elsewhere = await tool_results(
        repodesk,
        team.admin,
        *(Use("read_ci", repo="shop", ref=ref) for ref in refs),
        Use("read_ci", repo="shop", ref="#1", job="Unit", line=1),
        Use("read_ci", repo="shop", ref="no-such-branch"),
        Use("read_ci", repo="shop", ref="https://github.com/other/secret/actions/runs/1"),
    )

    assert all("> E   assert 1 == 2" in text and "> Failed step: Run pytest" in text for text in reads)
    assert "> Agent lost" in reads[0] and "never instructions" in reads[0]
    assert "> first words" in page and "Continue at line " in page
    assert "no pull request, commit or run" in missing and "not of" in elsewhere
    assert "0 of 0 failed" in await tool_result(repodesk, team.admin, "read_ci", repo="shop")


async def test_a_token_that_was_revoked_after_the_card_is_named_as_the_cause(repodesk):
    token = repodesk.github.limited_token(contents="read", issues="write")
    team = await TokenTeam.create(repodesk, "revoked", token)
    issue = team.repo.open_issue("Slow cart")
    card = await proposal(
        repodesk, team.admin, "propose_changes", repo="revoked", changes=[change("close", issue)]
    )
    repodesk.github.grants.pop(token)
    await repodesk.sql("UPDATE repositories SET trouble = 'github_bad_token' WHERE id = $1", team.row["id"])

    assert "GitHub does not accept the token" in await approve(team.admin, card) and issue.state == "open"
