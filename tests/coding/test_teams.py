"""Tasks of a workspace that has the GitHub App, and a provider and a budget of its own."""

from decimal import Decimal

import pytest

from demo.model import Say, Usage
from tests.budgets.teams import set_budget, total
from tests.coding.scripts import write
from tests.coding.team import Job
from tests.github.team import Team


@pytest.fixture
async def team(workshop):
    return await Team.create(workshop)


@pytest.mark.slow
async def test_a_budget_that_runs_out_mid_turn_pauses_the_task_until_it_is_raised(workshop, team):
    await set_budget(team.workspace, per_run="0.5")
    job = Job(workshop, team.admin, team.repo)
    await job.start(Say(uses=[write("dear.txt", "x")], usage=Usage(499_000, 0)), "Done.")
    paused = await job.hear("reached the budget")
    assert (len(job.calls), job.branches) == (1, [])
    assert job.calls[0].max_output_tokens and await total(team.workspace) == Decimal("0.499")
    await job.card_says("Cost: $0.")
    await set_budget(team.workspace, per_run="5")
    job.codex("Finished.", on="was interrupted")
    await job.seat.tap(paused, "Retry")
    await job.hear("Opened pull request")
    assert job.read("dear.txt") == "x\n"


@pytest.mark.slow
async def test_github_says_who_may_start_steer_and_publish(workshop, team):
    reader, writer = await team.person("read"), await team.person("write")
    reader.say("/task change something")
    assert "needs write access" in (await reader.next_message()).text

    job = Job(workshop, writer, team.repo)
    job.codex(write("first.txt", "x"), "Done.")
    team.repo.open_issue(job.title, by=reader.login).comment("@repodesk do this", by=writer.login)
    await writer.tap(await job.hear("Start this task?"), "Approve")
    await job.hear("Opened pull request")

    def revoke_then_finish(call):
        team.repo.collaborators[writer.login] = "read"
        return "Done."

    job.codex(write("second.txt", "x"), revoke_then_finish, on="add a second file")
    job.pulls[0].comment("words of a reader", by=reader.login)
    job.pulls[0].comment("add a second file", by=writer.login)
    await job.hear("needs write access")
    assert job.commits == [job.title] and "words of a reader" not in job.calls[-1].text


@pytest.mark.slow
async def test_submodules_are_left_as_they_are_and_the_requester_is_told(workshop, team):
    repo, job = team.repo, Job(workshop, team.admin, team.repo)
    repo.commit({".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ../lib.git\n'})
    gitlink = f"160000 commit {'1' * 40}\tlib"
    tree = repo.git.run("mktree", stdin=f"{repo.git.run('ls-tree', 'main')}\n{gitlink}\n".encode())
    repo.git.run(
        "update-ref", "refs/heads/main", repo.git.run("commit-tree", tree, "-p", "main", "-m", "Add lib")
    )

    await job.deliver(write("beside.txt", "x"), "Done.")
    await job.hear("submodules or Git LFS files")
    assert gitlink in repo.git.run("ls-tree", job.branches[0])
