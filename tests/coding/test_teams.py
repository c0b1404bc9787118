"""Tasks of a workspace that has the GitHub App, and a provider and a budget of its own."""

import hashlib
from decimal import Decimal

import pytest

from demo.model import Say, Usage
from tests.budgets.teams import set_budget, total
from tests.coding.scripts import run, write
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
    job.pulls[0].comment(f"@{team.app.slug} words of a reader", by=reader.login)
    job.pulls[0].comment(f"@{team.app.slug} add a second file", by=writer.login)
    await job.hear("needs write access")
    assert job.commits == [job.title] and "words of a reader" not in job.calls[-1].text


@pytest.mark.slow
async def test_submodules_that_the_requester_may_read_and_lfs_files_are_fetched(workshop, team):
    repo, job = team.repo, Job(workshop, team.admin, team.repo)
    others = {name: team.add_repository(name, {"name.txt": f"{name} code\n"}) for name in ("open", "closed")}
    others["open"].private = False
    addresses = {"lib": "../open.git", "private": others["closed"].clone_url, "own": "./"}
    addresses["elsewhere"] = f"{workshop.registry.url.replace('127.0.0.1', 'localhost')}/a/b.git"
    commits = {"lib": others["open"].head, "private": others["closed"].head, "own": repo.head}
    pointers = {}
    for name, content in {"small.bin": b"small content\n", "large.bin": bytes(2 << 20)}.items():
        repo.lfs[oid := hashlib.sha256(content).hexdigest()] = content
        pointers[name] = (
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
        )
    modules = "".join(
        f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, url in addresses.items()
    )
    repo.commit({".gitmodules": modules, ".gitattributes": "*.bin filter=lfs -text\n", **pointers})
    links = "".join(f"160000 commit {commits.get(path, '1' * 40)}\t{path}\n" for path in addresses)
    tree = repo.git.run("mktree", stdin=f"{repo.git.run('ls-tree', 'main')}\n{links}".encode())
    repo.git.run(
        "update-ref", "refs/heads/main", repo.git.run("commit-tree", tree, "-p", "main", "-m", "Add")
    )

    look = "cat lib/name.txt private/* own/README.md small.bin >seen.txt; head -c 7 large.bin >>seen.txt"
    report = await job.deliver(run(f"{look}; git status --short >>seen.txt; echo x >lib/name.txt"), "Done.")
    assert job.read("seen.txt") == "open code\n# shop\nsmall content\nversion?? seen.txt\n"
    notice = await job.hear("submodules or Git LFS files")
    assert "elsewhere, private." in notice.text and "1 file" in notice.text
    assert "1 file changed" in report.text and job.read("small.bin") == pointers["small.bin"]
    assert all(link in repo.git.run("ls-tree", job.branches[0]) for link in links.splitlines())
    assert not any("b.git" in path for path in workshop.registry.requests)
