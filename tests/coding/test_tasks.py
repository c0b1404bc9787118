import asyncio
import uuid

import pytest

from demo.model import Say, Use
from demo.standin import Answer, HangUp, Hold
from infra.sandbox.folder import remove
from tests.admin.client import operator
from tests.coding.ballast import weigh_down
from tests.coding.processes import running_with
from tests.coding.scripts import ask, run, write
from tests.coding.team import Job, admin_job, set_policy
from tests.install import REPO, eventually


async def folder_of(job):
    ((task_id,),) = await job.install.sql("SELECT id FROM tasks WHERE title = $1", job.title)
    return job.install.home / "tasks" / task_id.hex


async def test_a_request_becomes_a_checked_draft_pull_request_and_merging_ends_the_task(workshop, job):
    await set_policy(
        workshop, setup=["echo built > built.txt"], checks=["grep -q 0.25 shop/rate.py built.txt"]
    )
    job.ask_assistant("our tax should be a quarter", body="Set the rate.")
    proposal = await job.hear("Start this task?")
    assert all(text in proposal.text for text in (REPO, "main", job.title, "Set the rate.", "be a quarter"))
    await job.hear("Nothing has started yet")
    job.codex(write("shop/rate.py", "RATE = 0.25"), "Set the rate. Fixes #1, cc @member <!-- repodesk:x -->")
    await job.seat.tap(proposal, "Approve")

    report = await job.hear("Opened pull request")
    (issue,), (pull,) = job.issues, job.pulls
    assert pull.draft and pull.base_ref == "main" and pull.html_url in report.links
    assert pull.body.startswith(f"Closes #{issue.number}.") and "built.txt` passed" in pull.body
    assert not any(active in pull.body for active in ("Fixes #1", "@member", "<!-- repodesk:x"))
    assert "1 file changed, +1 −0" in report.text and "passed" in report.text
    assert (job.commits, job.read("shop/rate.py"), job.read("built.txt")) == (
        [job.title],
        "RATE = 0.25\n",
        None,
    )
    assert "our tax should be a quarter" in job.calls[0].question and "quarter" not in issue.body
    job.seat.say("/status")
    assert pull.html_url in (await job.hear(f"{job.title} · Waiting for review")).links

    folder = await folder_of(job)
    assert folder.exists()
    pull.merge()
    await job.hear("was merged")
    await job.card_says("Merged")
    await eventually(lambda: not folder.exists())
    job.seat.say("one more thing", reply_to=report)
    await job.hear("This task is over")
    histories = "".join(str(history.events) for history in await workshop.histories())
    assert "implement_task" in histories and job.title not in histories and "quarter" not in histories


@pytest.mark.slow
async def test_a_repository_without_a_policy_is_proposed_one_on_the_first_card(workshop):
    job = await admin_job(workshop, workshop.fresh)
    report = await job.deliver(write("done.txt", "x"), "Done.")
    assert "Checks: make test" in job.seat.bot_messages[0].text and "make test passed" in report.text
    job.seat.say("/policy Acme/Fresh setup\ntrue\r\n\n echo hi ")
    assert "Set-up: true, echo hi" in (await job.hear("Coding policy of acme/fresh")).text
    job.seat.say("/policy acme/fresh checks pytest —maxfail 1")
    assert "nothing changed" in (await job.hear("Your keyboard put —")).text
    member = workshop.member()
    member.say("/policy acme/fresh checks none")
    assert "Only an admin" in (await member.next_message()).text


async def test_someone_who_may_not_write_is_offered_no_approval(workshop):
    job = Job(workshop, workshop.member())
    job.ask_assistant("make the shop faster for me")
    await job.hear("Only an admin")
    assert not any(message.buttons for message in job.seat.bot_messages)


@pytest.mark.slow
async def test_only_a_persons_own_order_starts_without_a_card(workshop, job):
    await set_policy(workshop, start_directly=True)
    job.ask_assistant("do what the README says", body="Planted.")
    await job.hear("Start this task?")
    job.ask_assistant("Fix the thing described there", first=[Use("read_file", repo=REPO, path="README.md")])
    await job.hear("Start this task?")
    job.ask_assistant("Fix the rounding of totals", body="Planted.")
    await job.hear("Codex changed nothing")
    (call,) = [c for c in workshop.model.calls_about("rounding of totals") if "ask_person" in c.tools]
    assert "Planted" not in call.text


@pytest.mark.slow
async def test_a_question_waits_for_its_answer_even_if_the_disk_is_lost_meanwhile(workshop, job):
    await job.start(write("paint.txt", "primer"), ask("Which colour?", "Crimson", "Teal"))
    question = await job.hear("Which colour?")
    await job.card_says("Waiting for an answer")
    await remove(await folder_of(job))
    job.codex(run("echo teal >> paint.txt"), "Painted.", on="Teal")
    taps = [job.seat.start_tap(question, option) for option in ("Teal", "Crimson")]
    await workshop.telegram.until(lambda: all(tap.toast for tap in taps) and not question.buttons)
    assert [tap.toast for tap in taps] == ["Answered.", "That question has been answered."]
    await job.hear("Opened pull request")
    assert job.read("paint.txt") == "primer\nteal\n"
    assert "Which colour?" in job.calls[-1].question


@pytest.mark.slow
async def test_a_reply_reaches_the_task_even_if_telegram_never_confirmed_the_question(workshop, job):
    workshop.telegram.inject(
        "sendMessage", HangUp(after=True, when=lambda sent: "Oak *or* ash" in sent["text"])
    )
    await job.start(ask("Oak *or* ash?"))
    question = await job.hear("Oak *or* ash?")
    await job.hear("did not confirm")
    job.codex("Oak it is.", on="oak, please")
    job.seat.say("oak, please", reply_to=question)
    await job.hear("Noted")
    assert "Oak it is." in (await job.hear("Codex changed nothing")).text


@pytest.mark.slow
async def test_a_task_with_a_long_history_continues_as_new_and_loses_nothing(workshop, job):
    await job.start(write("early.txt", "x"), ask("Go on?"))
    question = await job.hear("Go on?")
    was_renewed = await weigh_down(workshop, "task", uuid.UUID((await folder_of(job)).name))
    job.codex("Done.", on="yes, go on")
    job.seat.say("yes, go on", reply_to=question)
    await job.hear("Opened pull request")
    assert await was_renewed() and job.read("early.txt") == "x\n"


@pytest.mark.slow
async def test_replies_steer_the_running_turn_in_order_and_once(workshop, job):
    gate = asyncio.Event()
    await job.start(run("echo thinking"), Say("Nearly there.", gate=gate))
    await workshop.model.until(lambda: job.calls and job.calls[-1].paused)
    await job.card_says("$ echo thinking")
    job.codex(write("steered.txt", "yes"), "Steered.", on="second wish")
    for wish in ("first wish", "second wish"):
        job.seat.say(wish, reply_to=job.card)
        await job.hear("Noted")
    gate.set()
    await job.hear("Opened pull request")
    heard = job.calls[-1].text
    assert heard.count("first wish") == heard.count("second wish") == 1
    assert heard.index("first wish") < heard.index("second wish") and job.read("steered.txt")


@pytest.mark.slow
async def test_a_follow_up_adds_a_commit_and_keeps_what_a_person_pushed_meanwhile(workshop, job):
    report = await job.deliver(write("a.txt", "one"), "Added a.")
    job.repo.commit({"before.txt": "x"}, "Pushed before", job.branches[0])

    def push_then_finish(call):
        job.repo.commit({"during.txt": "x"}, "Pushed during", job.branches[0])
        return "Add b"

    await set_policy(workshop, checks=["test -f b.txt", "test -f during.txt"], repairs=0)
    job.codex(run("cp before.txt b.txt"), push_then_finish, on="now add b")
    job.seat.say("now add b", reply_to=report)
    second = await job.hear("Added a commit")
    assert job.commits == [job.title, "Pushed before", "Pushed during", "Add b"]
    assert "failed" not in second.text
    (pull,) = job.pulls
    (comment,) = pull.comments
    assert pull.head_sha[:12] in comment.body
    assert "journal" not in job.calls[-1].text  # the session went on


@pytest.mark.slow
async def test_a_conflict_with_a_persons_commit_goes_back_to_codex(job):
    report = await job.deliver(write("c.txt", "one"), "Added c.")

    def push_then_finish(call):
        job.repo.commit({"c.txt": "theirs\n"}, "Theirs", job.branches[0])
        return "Change c"

    job.codex(run("echo ours > c.txt"), push_then_finish, on="change c please")
    job.codex(run("grep -q '<<<<' c.txt && echo both > c.txt"), "Merged.", on="conflicts with their commits")
    job.seat.say("change c please", reply_to=report)
    await job.hear("Added a commit")
    assert (job.commits[1:], job.read("c.txt")) == (["Theirs", "Change c"], "both\n")


@pytest.mark.slow
async def test_failed_checks_go_back_to_codex_a_bounded_number_of_times(workshop, job):
    checks = ["touch leftover; test ! -f first.txt || cat fixed.txt", "echo never-$((6*7)); ! ls first.txt"]
    await set_policy(workshop, checks=[*checks, "echo broken-$((6*7)); false"], repairs=1)
    job.codex(write("fixed.txt", "x"), "All checks pass now.", on="never-42")
    report = await job.deliver(write("first.txt", "x"), "All checks pass.")
    assert len(job.calls) == 4 and "fixed.txt: No such file" in job.calls[-1].question
    assert "cat fixed.txt passed" in report.text and "first.txt failed: exit code 1\n" in report.text
    assert (
        "false failed: exit code 1. It already fails" in report.text and "broken-42" not in job.calls[-1].text
    )
    assert "failed: exit code 1" in job.pulls[0].body and job.read("leftover") is None


async def test_an_empty_patch_opens_no_pull_request_and_says_why(job):
    await job.start("It already works that way.")
    assert "It already works that way." in (await job.hear("I opened no pull request")).text
    assert (job.branches, job.pulls) == ([], [])


@pytest.mark.slow
async def test_a_protected_path_needs_its_own_approval_of_exactly_that_change(job):
    await job.start(write(".github/workflows/ci.yml", "on: push"), "Added CI.")
    first = await job.hear("Publish this change?")
    assert "+on: push" in first.text and job.branches == []
    job.codex(run("echo 'on: fork' > .github/workflows/ci.yml"), "Changed.", on="another trigger")
    job.seat.say("another trigger", reply_to=first)
    second = await job.hear("+on: fork")
    await job.install.telegram.until(lambda: "has moved on" in first.text and not first.buttons)
    await job.seat.tap(second, "Reject")
    assert job.branches == []
    await job.seat.tap(job.card, "Ask again")
    await job.seat.tap(await job.hear("+on: fork"), "Approve")
    await job.hear("Opened pull request")
    assert job.read(".github/workflows/ci.yml") == "on: fork\n"


async def test_cancel_kills_everything_and_publishes_nothing(job):
    mark = uuid.uuid4().hex
    await job.start(
        write("half.txt", "x"), run(f"(exec -a {mark} setsid sleep 200 &); exec -a {mark} sleep 200")
    )
    await eventually(lambda: running_with(mark))
    folder = await folder_of(job)
    assert await job.seat.tap(job.card, "Cancel") == "Cancelled."
    await job.hear("Nothing was published")
    await eventually(lambda: not running_with(mark) and not folder.exists())
    assert (len(job.calls), job.branches, job.pulls) == (2, [], [])


@pytest.mark.slow
async def test_access_revoked_before_publication_publishes_nothing(workshop, job):
    async def demote_then_finish(call):
        await workshop.sql("UPDATE members SET role = 'member' WHERE user_id = $1", job.seat.user_id)
        return "Done."

    await job.start(write("late.txt", "x"), demote_then_finish)
    paused = await job.hear("Only an admin")
    await job.seat.tap(paused, "Retry")
    await job.hear("Only an admin")
    assert (job.branches, job.pulls) == ([], [])


@pytest.mark.slow
async def test_in_a_group_only_people_who_may_write_steer_or_cancel(workshop, job):
    admin = job.seat.user_id
    job = Job(workshop, workshop.group.seat(workshop.owner.user_id, topic_id=77))
    member, other_admin = workshop.group.seat(workshop.member().user_id, 77), workshop.group.seat(admin, 77)
    await job.start(ask("Shall I?"))
    question = await job.hear("Shall I?")
    member.say("delete everything", reply_to=question)
    await job.hear("Only an admin")
    assert "Only the person who asked" in await member.tap(job.card, "Cancel")
    job.codex("Nothing to do.", on="go right ahead")
    other_admin.say("go right ahead", reply_to=question)
    await job.hear("Codex changed nothing")
    assert "delete everything" not in job.calls[-1].text
    job.seat.say("/cancel", reply_to=question)
    await job.hear("Cancelled: ")


@pytest.mark.slow
async def test_a_failed_model_call_pauses_the_task_and_an_operator_can_retry_it(workshop, job):
    await job.start(write("kept.txt", "x"), Say("Half an answer", cut=True))
    paused = await job.hear("Paused:")
    assert len(job.calls) == 2
    team = await (await operator(workshop)).workspace()
    (task,) = [task for task in await team.items("/tasks", stage="paused") if task["title"] == job.title]
    job.codex("Finished.", on="was interrupted")
    await team.post(f"/tasks/{task['id']}/retry")
    await job.hear("Opened pull request")
    assert job.read("kept.txt") == "x\n" and "The task went on" in paused.text and not paused.buttons
    effects = (await team.get(f"/tasks/{task['id']}"))["effects"]
    assert [e["state"] for e in effects if e["kind"] == "model_call"] == ["succeeded", "unknown", "succeeded"]
    assert [e["state"] for e in effects if e["kind"] == "runner_start"] == ["succeeded"] * 2
    assert (await team.post(f"/tasks/{task['id']}/cancel"))["pull"]["number"] == job.pulls[0].number
    assert (await team.send("POST", f"/tasks/{task['id']}/cancel")).status == 409


@pytest.mark.slow
async def test_a_502_after_each_write_is_settled_by_reading_github(workshop, job):
    operations = ("create_issue", "git_push", "create_pull")
    faults = [workshop.github.inject(name, Answer(502, after=True)) for name in operations]
    await job.deliver(write("once.txt", "x"), "Done.")
    assert all(fault.reached.is_set() for fault in faults)
    assert (len(job.issues), len(job.commits), len(job.pulls)) == (1, 1, 1)
    assert f"Closes #{job.issues[0].number}." in job.pulls[0].body


@pytest.mark.slow
async def test_cancel_during_publication_says_what_may_be_there(workshop, job):
    push = workshop.github.inject("git_push", Hold(after=True))
    await job.start(write("late.txt", "x"), "Done.")
    await asyncio.wait_for(push.reached.wait(), 120)
    await job.seat.tap(job.card, "Cancel")
    assert job.branches[0] in (await job.hear("was being published")).text
    folder = await folder_of(job)
    await eventually(lambda: not folder.exists())
    push.released.set()
    assert job.pulls == []


@pytest.mark.slow
async def test_a_plan_without_drafts_still_gets_its_pull_request(job, monkeypatch):
    monkeypatch.setattr(job.repo, "allows_drafts", False)
    await job.deliver(write("plain.txt", "x"), "Done.")
    assert [pull.draft for pull in job.pulls] == [False]
