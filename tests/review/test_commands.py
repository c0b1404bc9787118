"""Commands in a pull request's comments."""

import asyncio

import pytest

from demo.model import Say
from tests.budgets.teams import total
from tests.coding.scripts import write
from tests.install import eventually
from tests.review.pulls import CART, FAULT, FAULTY, PATIENCE, Proposal, all_heard, claim, set_policy

DONE = "published"
SUGGESTION = "    return total / max(len(items), 1)"


async def reviewed(install, team, *claims, **options):
    pr = Proposal(install, team.repo, *claims or [claim(suggestion=SUGGESTION)]).open(**options)
    pr.pull.comment(f"{team.name} review", by=team.admin.login)
    await pr.reaches(DONE)
    return pr


@pytest.mark.slow
async def test_only_a_verified_person_commands_and_only_outside_quotes_and_code(repodesk, team):
    reader, former = await team.person("read"), await team.person("write")
    del team.repo.collaborators[former.login]
    team.repo.collaborators |= {"unlinked": "write", "helper[bot]": "write"}
    pr, order = Proposal(repodesk, team.repo, claim()).open(), f"{team.name} review"
    for text in (f"> {order}", f"`{order}`", f"```\n{order}\n```"):
        pr.pull.comment(text, by=reader.login)
    for login in ("stranger", former.login, "helper[bot]", "unlinked"):
        pr.pull.comment(order, by=login)
    pr.pull.comment(f"{team.name} fix", by=reader.login)
    await pr.says("/github connect")
    await pr.says("needs write permission")
    assert await pr.states() == [] and len(pr.pull.comments) == 8 + 2
    assert not any(comment.reactions for comment in pr.pull.comments)

    pr.gate = asyncio.Event()
    asked = pr.pull.comment(f"{team.name.upper()}  Review, please\r\n", by=reader.login)
    await eventually(lambda: asked.reactions and pr.asked(), PATIENCE)
    pr.pull.comment(f"{team.name} status", by=reader.login)
    await pr.says("is running")
    pr.pull.comment(f"{team.name} cancel", by=team.admin.login)
    await pr.says("was cancelled")
    pr.gate.set()
    await pr.reaches("cancelled")
    assert not pr.reviews


@pytest.mark.slow
async def test_a_second_review_repeats_nothing_and_dismissed_findings_stay_quiet(repodesk, team):
    quotes = FAULT, "    total = sum(items)", "def average(items):"
    pr = await reviewed(repodesk, team, *(claim(quote, f"Fault {n}") for n, quote in enumerate(quotes)))
    pr.pull.comment(f"{team.name} review", by=team.admin.login)
    await pr.says("nothing new to review, 3 open")
    assert len(pr.reviews) == len(pr.asked()) == 1 and len(pr.inline) == 3

    first, second, _ = pr.inline
    first.reply(f"{team.name} explain why", by=team.admin.login)
    answer = await pr.says("is zero for an empty list")
    assert answer.in_reply_to is first and "@octocat" not in answer.body
    assert f"/blob/{pr.pull.head_sha}/{CART}#L49-L51" in answer.body and "invented.py" not in answer.body
    assert "Fault 2" in pr.asked("Answer this question")[0].question

    first.reply("False positive.", by=team.admin.login)
    second.delete()
    pr.pull.comment(f"{team.name} dismiss 3", by=team.admin.login)
    pr.push({CART: "import os\n" + FAULTY})
    pr.pull.comment(f"{team.name} review", by=team.admin.login)
    await pr.reaches(DONE, DONE, DONE)
    assert len(pr.reviews) == 1 and "Fault" not in pr.summary_text
    assert len(await team.workspace.items("/findings", state="dismissed")) == 3

    expire = "DELETE FROM reviews r USING reviewed_pulls p WHERE p.id = pull_id AND r.head = $1 AND url = $2"
    await repodesk.sql(expire, first.review.commit_id, pr.pull.html_url)
    pr.pull.comment(f"{team.name} review", by=team.admin.login)
    await pr.reaches(DONE, DONE)
    assert "3 earlier findings that I no longer keep" in pr.summary_text


@pytest.mark.slow
async def test_a_fix_is_pushed_only_after_checks_pass_and_only_onto_the_head_that_it_saw(repodesk, team):
    await set_policy(team.workspace, team.repo.full_name, "coding", checks=["test -f guard.py"], repairs=0)
    pr = await reviewed(repodesk, team)

    async def fix(*steps, meanwhile=None):
        repodesk.model.on(f"# Fix on #{pr.pull.number}: {pr.title}", *steps)
        earlier = len(await team.workspace.items("/tasks"))
        pr.inline[0].reply(f"{team.name} fix", by=team.admin.login)
        if meanwhile:
            await meanwhile()

        async def has_ended():
            return sum(bool(task["ended_at"]) for task in await team.workspace.items("/tasks")) > earlier

        await eventually(has_ended, PATIENCE)

    head = pr.pull.head_sha
    await fix(write("wrong.py", "x = 1"), "Done, and all checks pass.")
    assert pr.pull.head_sha == head
    assert "Divides by zero" in repodesk.model.calls_about("# Fix on")[-1].question

    gate = asyncio.Event()

    async def push():
        await eventually(lambda: any(call.paused for call in repodesk.model.calls_about(pr.title)), PATIENCE)
        pr.push({"mine.py": "y = 2\n"})
        gate.set()

    await fix(write("guard.py", "x = 1"), Say("It is done now.", gate=gate), meanwhile=push)
    assert "guard.py" not in team.repo.git.run("ls-tree", "--name-only", pr.branch)

    head = pr.pull.head_sha
    await fix(write("guard.py", "x = 1"), "Done.")
    assert team.repo.git.run("rev-parse", f"{pr.branch}~1") == head
    assert team.repo.read("guard.py", pr.branch) == "x = 1\n"

    github = repodesk.github
    pushed_with = github.grants[github.calls_to("git_push")[-1].basic_auth[1]]
    reviewed_with = github.calls_to("create_review")[-1].grant
    assert pushed_with.may(team.repo, "contents:write") and not reviewed_with.may(team.repo, "contents:write")
    assert not pushed_with.may(team.repo, "pull_requests:write")


@pytest.mark.slow
async def test_a_fork_is_reviewed_on_request_and_gets_suggestions_instead_of_a_push(repodesk, team):
    pr = await reviewed(repodesk, team, fork=team.repo.fork(f"{team.organization}-fan"))
    pr.inline[0].reply(f"{team.name} fix", by=team.admin.login)
    offer = await pr.says("I do not push to a fork")
    assert f"```suggestion\n{SUGGESTION}\n```" in offer.body
    await all_heard(repodesk)
    assert await team.workspace.items("/tasks") == []


@pytest.mark.slow
async def test_closing_the_pull_request_or_an_operator_stops_a_running_review(repodesk, team):
    closed, stopped = (Proposal(repodesk, team.repo, claim()).open() for _ in range(2))

    async def run_until_its_first_call(pr):
        pr.gate = asyncio.Event()
        team.admin.say(f"/review {pr.pull.html_url}")
        await team.admin.tap(await team.admin.next_message(), "Approve")
        await eventually(pr.asked, PATIENCE)

    await run_until_its_first_call(closed)
    closed.pull.close()
    assert "was cancelled" in (await team.admin.next_message()).text

    await run_until_its_first_call(stopped)
    (running,) = await team.workspace.items("/reviews", state="running")
    await team.workspace.post(f"/reviews/{running['id']}/cancel")
    assert "was cancelled" in (await team.admin.next_message()).text

    async def calls_were_cut():
        states = [effect["state"] for effect in await team.workspace.items("/effects", kind="model_call")]
        return states == ["rejected"] * 2

    await eventually(calls_were_cut)
    assert await total(team.workspace) > 0 == await total(team.workspace, "held")
    for pr in (closed, stopped):
        pr.gate.set()
        await pr.reaches("cancelled")
        assert not pr.reviews and not pr.pull.comments
