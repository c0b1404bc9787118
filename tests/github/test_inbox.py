import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.github import Protection
from demo.model import Use
from infra.db.database import open_database
from models.coding.tables import Stage, Task
from models.github.inbox import InboxSettings, parse_login, parse_quiet_hours
from tests.automations.desk import approve, ask, say
from tests.github.team import Team, proposal, reply_to, tool_result
from tests.install import GROUP, eventually


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


async def let_notice_come(install, seat):
    """Skips the gathering, and returns once the look has ended."""
    due = "UPDATE inbox_settings SET due_at = now() WHERE user_id = $1 AND due_at IS NOT NULL RETURNING id"
    await eventually(lambda: install.sql(due, seat.user_id))
    settled = (
        "SELECT FROM inbox_settings WHERE user_id = $1 AND (due_at IS NULL OR due_at > now() + '11 min')"
    )
    await eventually(lambda: install.sql(settled, seat.user_id))


async def all_heard(install):
    await install.github.webhooks.settled()
    await eventually(
        lambda: install.sql("SELECT WHERE NOT EXISTS (SELECT FROM github_news WHERE state = 'waiting')")
    )


async def test_from_a_red_check_to_a_merge_without_leaving_telegram(repodesk):
    team = await Team.create(repodesk)
    repo, author, reviewer = team.repo, await team.person("write"), await team.person("write")
    repo.protection = Protection(approvals=1, checks=["unit"])
    await reply_to(team.admin, f"/github merging {repo.full_name} on")
    card, _ = await ask(repodesk, author, "propose_subscription", repo="shop", events=["failed_pull_checks"])
    await approve(repodesk, author, card)
    pull = repo.propose("Add coupons", by=author.login, reviewers=[reviewer.login])

    log = "\x1b[31mE   Timeout: the payment sandbox is down\x1b[0m\nFAILED tests/test_pay.py::test_refund\n"
    repo.fail_job(pull.head_ref, "unit", log + "a warning\n" * 200, flaky=True)
    post = await author.next_message()
    for words in (
        "Check failed on #1 Add coupons",
        "the payment sandbox is down",
        "test_pay.py::test_refund",
    ):
        assert words in post.text
    assert list(post.buttons) == ["Explain", "Re-run", "Fix"]

    repodesk.model.on(pull.head_sha[:16], Use("read_ci", repo="shop", ref=pull.head_sha[:16]), "An outage.")
    await author.tap(post, "Explain")
    assert (await author.next_message()).text == "An outage."
    assert "sandbox is down" in repodesk.model.calls_about(pull.head_sha[:16])[-1].tool_results[0]

    async def step(seat, message, button):
        await seat.tap(message, button)
        await seat.tap(card := await seat.next_message(), "Approve")
        assert (await seat.next_message()).text.endswith(": done.")
        return card

    calls = len(repodesk.model.calls)
    await step(author, post, "Re-run")
    inbox = await say(reviewer, "/inbox")
    assert "Review asked of you" in inbox.text and pull.html_url in inbox.links
    await step(reviewer, inbox, "Approve #1")
    inbox = await say(author, "/inbox")
    assert "Your pull request is approved" in inbox.text
    await step(author, inbox, "Merge #1")

    assert [(review.user.login, review.state) for review in pull.reviews] == [(reviewer.login, "APPROVED")]
    assert pull.merged_by.login == author.login and len(repodesk.model.calls) == calls
    assert "Nothing waits" in await reply_to(author, "/inbox")


async def test_the_inbox_lists_each_kind_oldest_first_and_the_tool_gives_the_same(repodesk):
    team = await Team.create(repodesk, {"cart.py": "a\n"})
    repo, me = team.repo, team.admin.login
    repodesk.github.teams["payments"] = [me]
    repo.propose("Approved", by=me, approved_by=["peer"], at=days_ago(21))
    repo.propose("Asked", reviewers=[me], at=days_ago(9))
    repo.propose("Asked of my team", at=days_ago(8)).request_team("payments")
    repo.propose("Sent back", by=me, at=days_ago(7)).review("No", "CHANGES_REQUESTED", by="peer")
    repo.status(repo.propose("Red", by=me, at=days_ago(6)).head_ref, "jenkins", "failure")
    repo.propose("Conflicting", {"cart.py": "b\n"}, by=me, at=days_ago(5))
    repo.open_issue("Assigned", at=days_ago(4)).assign(me)
    answered = repo.propose("Unlisted: asked again", by=me)
    answered.review("No", "CHANGES_REQUESTED", by="peer")
    answered.request_review("peer")
    repo.propose("Unlisted: another's", reviewers=["peer"])
    repo.commit({"cart.py": "c\n"})
    card = await proposal(repodesk, team.admin, "propose_issue", repo="shop", title="Later")

    inbox = await say(team.admin, "/inbox")

    assert re.findall(r"\d\. (.*), (\d+ \w+) old", inbox.text) == [
        ("Your pull request is approved", "21 days"),
        ("Review asked of you", "9 days"),
        ("Review asked of you", "8 days"),
        ("Your pull request needs changes", "7 days"),
        ("Your pull request fails its checks", "6 days"),
        ("Your pull request has conflicts", "5 days"),
        ("Assigned to you", "4 days"),
        ("Card to decide", "0 min"),
    ]
    assert {"Open #1", "Summarize #2", "Address #4", "Fix #5", "Resolve #6", "Plan #7"} <= set(inbox.buttons)
    await team.admin.tap(inbox, "Show card")
    assert (await team.admin.next_message()).reply_to == card.id
    told = await tool_result(repodesk, team.admin, "read_inbox")
    assert re.findall(r"shop#(\d+)", told) == list("1234567")


async def test_fix_proposes_a_task_but_not_for_a_commit_that_was_replaced(repodesk):
    team = await Team.create(repodesk)
    repo, seat = team.repo, team.admin
    pull = repo.propose("Add coupons", by=seat.login)
    repo.fail_job(pull.head_ref, "unit", "E   assert 11.99 == 12")
    inbox = await say(seat, "/inbox")

    await seat.tap(inbox, "Fix #1")
    card = await seat.next_message()
    assert "Approve" in card.buttons and "#1" in card.text

    repo.commit({"again.py": "x"}, branch=pull.head_ref)
    repo.fail_job("main", "unit")
    assert "no longer the head" in await seat.tap(inbox, "Fix #1")


async def test_fix_on_the_default_branch_proposes_a_task_for_its_tip_unless_that_passes(repodesk):
    team = await Team.create(repodesk)
    repo, seat = team.repo, team.admin
    card, _ = await ask(repodesk, seat, "propose_subscription", repo="shop", events=["failed_checks"])
    await approve(repodesk, seat, card)
    repo.fail_job("main", "unit", "E   assert 11.99 == 12")
    post = await seat.next_message()

    repo.commit({"fixed.py": "x"})
    assert "No check is failing there now" in await seat.tap(post, "Fix")

    tip = repo.fail_job("main", "unit", "E   assert 0 == 12").run.head_sha
    await seat.next_message()
    await seat.tap(post, "Fix")
    card = await seat.next_message()
    assert f"Fix the checks that failed on {tip[:7]}" in card.text and "Approve" in card.buttons
    [(task,)] = await repodesk.sql("SELECT payload FROM approvals WHERE payload LIKE $1", f"%on {tip[:7]}%")
    assert "assert 0 == 12" in task and "11.99" not in task


async def test_a_stated_login_filters_a_shared_repository_and_grants_nothing(repodesk):
    member = repodesk.member()
    repodesk.repo.open_issue("For the owner").assign("token-owner")
    assert "/inbox me LOGIN" in await reply_to(member, "/inbox")
    assert "Give your GitHub login" in await reply_to(member, "/inbox me two words")
    await reply_to(member, "/inbox me nobody-at-all")
    assert "knows nobody called nobody-at-all" in await reply_to(member, "/inbox")

    await reply_to(member, "/INBOX  Me  https://github.com/Token-Owner/")

    repodesk.repo.fail_job((red := repodesk.repo.propose("Red", by="token-owner")).head_ref)
    inbox = await say(member, "/inbox")
    assert "For the owner" in inbox.text
    assert [label for label in inbox.buttons if label.endswith(f"#{red.number}")] == [
        f"Explain #{red.number}"
    ]
    close = [{"action": "close", "number": repodesk.repo.issues[-1].number}]
    assert "Only an admin" in await tool_result(
        repodesk, member, "propose_changes", repo="shop", changes=close
    )


@pytest.mark.slow
async def test_notices_are_gathered_told_once_and_held_during_quiet_hours(repodesk):
    team = await Team.create(repodesk)
    repo, seat = team.repo, team.admin
    await reply_to(seat, "/inbox quiet off")
    repo.open_issue("Known").assign(seat.login)
    await all_heard(repodesk)
    assert "Notices are on" in await reply_to(seat, "/inbox notices on")
    assert "Known" in (await seat.next_message()).text

    repo.propose("First", reviewers=[seat.login])
    repo.open_issue("Second").assign(seat.login)
    await all_heard(repodesk)
    await let_notice_come(repodesk, seat)
    notice = await seat.next_message()
    assert "First" in notice.text and "Second" in notice.text and "Known" not in notice.text

    hour = datetime.now(UTC).hour
    await reply_to(seat, f"/inbox quiet {hour}-{(hour + 3) % 24}")
    repo.propose("At night", reviewers=[seat.login])
    await all_heard(repodesk)
    await let_notice_come(repodesk, seat)
    assert await reply_to(seat, "/inbox quiet off") == "You have no quiet hours."
    assert "At night" in (await seat.next_message()).text
    await reply_to(seat, "/inbox notices off")


async def test_a_card_and_a_task_that_wait_in_a_group_are_told_in_private_once(repodesk):
    seat = repodesk.member()
    in_group = repodesk.group.seat(seat.user_id, topic_id=seat.user_id)
    for command in ("me token-owner", "quiet off"):
        await reply_to(seat, f"/inbox {command}")
    await repodesk.proposal(seat, "Decided in private")
    await repodesk.sql(  # as the command would, without the first notice of all that waits on GitHub
        "UPDATE inbox_settings SET notices_since = now() + '1 day' WHERE user_id = $1", seat.user_id
    )

    async def notice():
        await let_notice_come(repodesk, seat)
        return re.findall(r"\d\. (.*), 0 min old", (await seat.next_message()).text)

    await repodesk.proposal(in_group, "Decided in the group")
    assert await notice() == ["Card to decide"]

    [(workspace_id, repository_id)] = await repodesk.sql(
        "SELECT workspace_id, id FROM repositories WHERE from_settings"
    )
    where = {"workspace_id": workspace_id, "user_id": seat.user_id, "chat_id": GROUP}
    names = {"key": "paused", "title": "Round totals", "body": "", "base_branch": "main", "branch": "round"}
    async with open_database(repodesk.database_url) as db, db.transaction() as tx:
        task = await tx.insert(Task(**where, **names, repository_id=repository_id, stage=Stage.PAUSED))
    await repodesk.proposal(in_group, "Another in the group")
    assert await notice() == ["Task waits for you", "Card to decide"]
    await repodesk.sql("DELETE FROM tasks WHERE id = $1", task.id)
    await reply_to(seat, "/inbox notices off")


@given(st.integers(0, 2 * 365 * 24 * 60), st.integers(0, 23), st.integers(0, 23))
def test_quiet_hours_end_at_their_local_hour_within_a_day(minutes, start, end):
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
    hour = moment.astimezone(ZoneInfo("Europe/Berlin")).hour
    until = InboxSettings(quiet_from=start, quiet_until=end).end_of_quiet(moment, "Europe/Berlin")

    assert bool(until) == (start <= hour < end if start <= end else hour >= start or hour < end)
    assert until is None or (until.hour == end and timedelta(0) < until - moment <= timedelta(hours=25))


def test_hours_and_logins_are_read_as_people_type_them():
    assert {parse_quiet_hours(text) for text in ("22-8", " 22:00 – 08:00", "10pm to 8AM", "22 8")} == {
        (22, 8)
    }
    assert {parse_quiet_hours(text) for text in ("22", "25-8", "22:30-8", "13pm-8", "")} == {None}
    assert {parse_login(text) for text in ("@octo-cat", "“octo-cat”", "github.com/octo-cat/")} == {"octo-cat"}
    assert {parse_login(text) for text in ("", "a b", "x repo:other/secret", "*")} == {None}
