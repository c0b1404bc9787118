import asyncio
import shutil
import signal
import uuid

import pytest

from demo.model import Say
from demo.standin import Answer, Hold
from tests.coding.processes import running_with
from tests.coding.scripts import run, write
from tests.coding.team import Job, set_policy
from tests.install import eventually


class Lost(Hold):
    """The request never reaches GitHub."""

    async def strike(self, request):
        await self.released.wait()
        return await Answer(502).strike(request)


@pytest.mark.slow
async def test_sigkill_anywhere_still_gives_one_issue_one_branch_and_one_pull_request(install):
    """Nine tasks are each brought to a different point, and one SIGKILL hits them all."""
    serve = await install.start(CODING_MAX_TASKS=20)
    marks = {stage: uuid.uuid4().hex for stage in ("setup", "turn", "check")}
    stall = "(exec -a {} sleep 600)".format
    check = f"if [ -f stall.txt ] && [ ! -f ~/stalled ]; then touch ~/stalled; {stall(marks['check'])}; fi"
    await set_policy(install, checks=[check])
    install.model.on("was interrupted", run("echo after >> work.txt"), "Finished.")
    jobs, held = {}, []

    async def start(point, *steps):
        jobs[point] = job = Job(install, install.member())
        await install.sql("UPDATE members SET role = 'admin' WHERE user_id = $1", job.seat.user_id)
        await job.start(write("work.txt", "before"), *steps, "Done.")

    async def hold_at(operation, fault):
        held.append(install.github.inject(operation, fault))
        await start(f"{operation} {fault.after}")
        await asyncio.wait_for(fault.reached.wait(), 120)

    for operation in ("git_push", "create_pull"):
        await hold_at(operation, Hold(after=True))
        await hold_at(operation, Lost())
    await start("call", Say("Never finished", gate=asyncio.Event()))
    await install.model.until(lambda: any(call.paused for call in jobs["call"].calls))
    await start("check", write("stall.txt", "x"))
    await eventually(lambda: running_with(marks["check"]))
    await set_policy(install, setup=[stall(marks["setup"])])
    await start("setup")
    await eventually(lambda: running_with(marks["setup"]))
    await set_policy(install, checks=[check])
    await hold_at("create_issue", Hold(after=True))  # late, or it times out and meets the stalling set-up
    await start("turn", run(stall(marks["turn"])))  # last, because Codex waits only 30 s for a command
    await eventually(lambda: running_with(marks["turn"]))
    await install.idle()

    await serve.kill()
    await eventually(lambda: not any(map(running_with, marks.values())))
    for fault in held:
        fault.released.set()
    await install.start(CODING_MAX_TASKS=20)

    notice = await jobs["call"].hear("could be charged twice")
    assert len(jobs["call"].calls) == 2
    await jobs["call"].seat.tap(notice, "Retry")
    for point, job in jobs.items():
        await job.hear("Opened pull request")
        assert (len(job.issues), len(job.commits), len(job.pulls)) == (1, 1, 1), point
        assert f"Closes #{job.issues[0].number}." in job.pulls[0].body
        assert job.read("work.txt") == ("before\nafter\n" if point in ("call", "turn") else "before\n"), point
        assert job.calls[-1].text.count(f"# {job.title}") == 1
        assert len(job.calls) == {"call": 4, "turn": 4, "check": 3}.get(point, 2), point
    await install.idle()
    for job in jobs.values():
        assert sum("Opened pull request" in message.text for message in job.seat.bot_messages) == 1


@pytest.mark.slow
async def test_a_worker_that_freezes_in_a_write_and_wakes_up_replaced_publishes_nothing_twice(install):
    serve, job = await install.start(), Job(install, install.owner)
    opening = install.github.inject("create_pull", Hold())
    await job.start(write("work.txt", "x"), "Done.")
    await asyncio.wait_for(opening.reached.wait(), 120)
    await install.idle()
    await install.start("worker")

    serve.signal(signal.SIGSTOP)
    await eventually(lambda: install.sql("SELECT FROM tasks WHERE stumbles > 0 AND holder IS NOT NULL"))
    opening.released.set()
    serve.signal(signal.SIGCONT)

    await job.hear("Opened pull request")
    await install.idle()
    assert (len(job.issues), len(job.commits), len(job.pulls), len(job.calls)) == (1, 1, 1, 2)
    assert sum("Opened pull request" in message.text for message in job.seat.bot_messages) == 1


@pytest.mark.slow
async def test_where_codex_cannot_run_it_says_so_before_offering_approval(install, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    serve = await install.start(PATH=tmp_path / "bin")
    install.owner.say("/task change something")
    assert "apt install bubblewrap" in (await install.owner.next_message()).text
    await serve.stop()
    await install.start(OPENAI_BASE_URL=f"{install.model.url}/chat-only")
    await eventually(lambda: install.sql("SELECT FROM coding_hosts WHERE problem IS NULL"))
    install.owner.say("/task change something")
    refusal = await install.owner.next_message()
    assert "Responses API" in refusal.text and not refusal.buttons
