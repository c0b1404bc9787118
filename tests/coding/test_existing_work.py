"""Tasks on a pull request's branch, from another branch, and by members who are not admins."""

import pytest

from tests.coding.scripts import run, write
from tests.coding.team import Job, set_policy
from tests.github.team import Team, reply_to
from tests.install import REPO


@pytest.mark.slow
async def test_a_task_repairs_someones_pull_request_with_a_shared_token(workshop, job):
    await set_policy(workshop, checks=["! grep -s wrong sum.txt"])
    repo = job.repo
    repo.commit({"sum.txt": "wrong\n"}, "Add the sum", "feature/sum")
    pull = repo.open_pull("feature/sum", job.title, "It adds a sum.")
    pull.comment_on_line("sum.txt", 1, "this looks off")
    repo.fail_job("feature/sum", "test", log="FAILED tests/test_sum.py::test_sum - assert 3 == 4\n")
    issues = len(repo.issues)

    job.codex(run("echo right > sum.txt"), "Correct the sum", on="These checks failed")
    await job.start(write("notes.txt", "x"), "Look into the sum", words=f"{pull.html_url}/files fix the test")
    report = await job.hear("Added a commit")
    assert "assert 3 == 4" in job.calls[0].question and "this looks off" in job.calls[0].question
    assert repo.read("sum.txt", "feature/sum") == "right\n" and "sum.txt passed" in report.text
    assert (job.pulls, len(repo.issues)) == ([pull], issues)
    await job.seat.tap(report, "Diff")
    assert "+right" in (await job.hear("The whole diff")).text

    job.codex("Nothing more.", on="one more look")
    job.seat.say(f"/task {REPO} #{pull.number} one more look")
    await job.seat.tap(await job.hear("Start this task?"), "Approve")
    await job.hear("already has a task")
    await job.hear("Nothing more.")

    fork = repo.fork("outsider")
    fork.commit({"theirs.txt": "x"}, branch="theirs")
    job.seat.say(f"/task {REPO} #{repo.open_pull('theirs', 'From a fork', fork=fork).number}")
    await job.hear("neither to a fork")


@pytest.mark.slow
async def test_a_merged_pull_request_is_backported_to_another_branch(job):
    repo = job.repo
    repo.commit({"version.txt": "1\n"}, "Release 1", "release/1")
    repo.commit({"mended.txt": "yes\n"}, "Mend it", "mend")
    pull = repo.open_pull("mend", "Mend it")
    pull.merge()
    job.title = "[release/1] Mend it"
    await job.start(
        run("git checkout origin/main mended.txt"), "Done.", words=f"#{pull.number} from:release/1"
    )
    await job.hear("Opened pull request")
    (backport,) = job.pulls
    assert backport.base_ref == "release/1" and [file.path for file in backport.files()] == ["mended.txt"]


@pytest.mark.slow
async def test_an_admin_lets_members_start_tasks_but_still_decides_on_protected_paths(workshop, job):
    member = workshop.member()
    assert "Only an admin" in await reply_to(member, f"/policy {REPO} members on")
    assert "by any member" in await reply_to(job.seat, f"/policy {REPO} members ON")
    theirs = Job(workshop, workshop.group.seat(member.user_id, topic_id=78))
    await theirs.start(write("CODEOWNERS", "* @member"), "Done.")
    card = await theirs.hear("Publish this change?")
    assert "Only an admin" in await theirs.seat.tap(card, "Approve")
    await workshop.group.seat(job.seat.user_id, 78).tap(card, "Approve")
    await theirs.hear("Opened pull request")


@pytest.mark.slow
async def test_a_push_refused_for_a_workflow_that_changed_on_the_base_moves_onto_the_new_tip(workshop):
    team = await Team.create(workshop, {".github/workflows/ci.yml": "on: push\n"})
    job = Job(workshop, team.admin, team.repo)

    def change_workflow_then_finish(call):
        team.repo.commit({".github/workflows/ci.yml": "on: pull_request\n"}, "Change CI")
        return "Done."

    await job.deliver(write("late.txt", "x"), change_workflow_then_finish)
    assert job.read(".github/workflows/ci.yml") == "on: pull_request\n" and job.commits == [job.title]
    assert len(job.calls) == 2
