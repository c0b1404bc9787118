import asyncio
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from demo.model import Say, Use
from demo.standin import Answer
from models.github.warnings import warning_in
from tests.admin.client import operator
from tests.automations.desk import approve, ask, automate, fire, say
from tests.github.team import Team, reply_to
from tests.install import eventually

ASKED = "Write the recap."


def calls_for(install, team):
    return [call for call in install.model.calls_about(ASKED) if team.repo.full_name in call.question]


def pull(repo, title, **options):
    branch = f"branch-{len(repo.pulls)}"
    repo.commit({f"{branch}.txt": title}, branch=branch)
    return repo.open_pull(branch, title, **options)


async def in_a_later_second():
    """GitHub counts in seconds, and a period ends before the second in which it is due."""
    second = datetime.now(UTC).replace(microsecond=0)
    await eventually(lambda: datetime.now(UTC) > second + timedelta(seconds=1))


async def test_a_recap_counts_every_page_links_each_item_and_says_what_it_lacks(repodesk):
    team = await Team.create(repodesk)
    repo, group = team.repo, await team.workspace.group(team.admin)
    seat = group.seat(team.admin.user_id)
    await reply_to(seat, f"/github attach {repo.full_name}")

    quiet = await reply_to(seat, "/recap")
    assert quiet.startswith("Nothing new") and "Capture is off" in quiet and "\n" not in quiet
    assert not calls_for(repodesk, team)
    assert "Give a period" in await reply_to(seat, "/recap whenever")

    url, team.app.webhook_url = team.app.webhook_url, None  # a hundred webhooks would only cost time
    repo.open_issue("Ancient", at=datetime.now(UTC) - timedelta(days=30))
    issues = [repo.open_issue(f"Bug {number}") for number in range(105)]
    issues[0].close()
    merged, waiting = pull(repo, "Round [up](https://example.com)"), pull(repo, "Add coupons")
    merged.merge()
    pull(repo, "Unfinished", draft=True)
    repo.check("main", "lint", "failure")
    repo.release("v2.0")
    team.app.webhook_url = url

    await reply_to(seat, "/capture on")
    repodesk.model.on(
        "note that", Use("record_discussion", kind="todo", text="Update the changelog."), "Noted."
    )
    await reply_to(seat, "/ask note that the changelog is due")
    decided = seat.say("Agreed, we drop the old checkout.")
    # So soon after an answer, it is captured only once the model has said that it is no follow-up.
    await eventually(lambda: repodesk.sql("SELECT FROM messages WHERE text = $1", decided.text))

    def reply(call):
        (code,) = re.findall(r"\[(\w+)\] .*old checkout", call.question)
        decisions = [
            {"text": "The old checkout goes.", "message": code},
            {"text": "Invented.", "message": "0"},
        ]
        return f"```json\n{json.dumps({'summary': 'A busy day.', 'decisions': decisions})}\n```"

    repodesk.model.on("old checkout", reply)
    recap = await say(seat, "/recap 7d")

    counts = [
        "Merged (1)",
        "Waiting pull requests (1)",
        "Issues opened (105)",
        "and 90 more",
        "Issues closed (1)",
    ]
    counts += ["Failing checks (1)", "Releases (1)", "Decisions (1)", "Open to-dos (1)"]
    for words in [
        *counts,
        "A busy day.",
        "Round [up](https://example.com)",
        "Capture has been on only since",
    ]:
        assert words in recap.text
    assert not re.search("Ancient|Unfinished|Invented", recap.text)
    assert {merged.html_url, waiting.html_url, issues[0].html_url} <= set(recap.links)
    assert any(link.startswith("https://t.me/c/") and link.endswith(f"/{decided.id}") for link in recap.links)
    assert len(calls_for(repodesk, team)) == 1


async def test_a_recap_leads_with_what_needs_someone(repodesk):
    team = await Team.create(repodesk)
    repo = team.repo
    repo.propose("Approved", by="author", approved_by=["peer"], at=datetime.now(UTC) - timedelta(days=21))
    repo.propose("Sent back", by="author").review("No", "CHANGES_REQUESTED", by="peer")
    repo.fail_job(repo.propose("Red", by="author").head_ref)
    for number in range(2):
        repo.propose(f"Bump {number}", body="BREAKING, in its changelog", by="dependabot[bot]")
    repo.propose("Cleanup", body="Tidies up.\n\nBREAKING, migrate before Friday").merge()
    repo.commit({"hotfix.py": "x"}, "Skip the tax check", by="lead")
    repo.status("main", "jenkins", "failure")
    repodesk.model.on(repo.full_name, '{"summary": "Migrate."}')

    recap = await reply_to(team.admin, "/recap")

    in_order = [
        "Needs someone",
        "main is red",
        "#6 Cleanup (member): “BREAKING, migrate before Friday”",
        "#1 Approved (author): 21 days old, approved by peer. Next: author to merge.",
        "changes requested by peer. Next: author to make the changes.",
        "checks failing. Next: author to fix the checks.",
        "Waiting from dependabot (2): #4, #5",
        "Merged (1)",
        "Direct pushes to main (1)",
        "Skip the tax check (lead)",
    ]
    assert sorted(in_order, key=recap.index) == in_order and "Bump" not in recap
    assert "Tidies up." in calls_for(repodesk, team)[-1].question


@pytest.mark.parametrize(
    ("description", "warning"),
    [
        ("Fine.\r\n\r\n**BREAKING**: `total` is gone", "BREAKING: `total` is gone"),
        ("## Breaking changes\n\n- The port is now 80", "Breaking changes: The port is now 80"),
        ("- [x] Breaking change", "Breaking change"),
        ("This needs a database migration.", "This needs a database migration."),
        ("- [ ] Breaking change\n- [x] Bug fix", None),
        ("## Breaking changes\n\nNone.\n## Notes\nMany", None),
        ("## Breaking changes\n<!-- BREAKING? Say so. -->\n## Tests", None),
        ("There are no breaking changes, and this doesn't need a migration.", None),
        ("A non-breaking change that stops breaking the build.", None),
        ("Is it a breaking change? No", None),
    ],
)
def test_a_warning_in_a_description_is_told_from_a_templates_words(description, warning):
    assert warning_in(description) == warning


async def test_a_recap_says_when_the_discussion_of_its_period_has_expired(repodesk):
    member = await (await (await operator(repodesk)).new_workspace()).member()
    assert "has expired" in await reply_to(member, "/recap 60 days")
    recent = await reply_to(member, "/recap month")
    assert "No repository is linked" in recent and "has expired" not in recent


@pytest.mark.slow
async def test_a_recap_whose_model_hangs_still_arrives_with_its_counts(install):
    install.repo.open_issue("Rounding is off", at=datetime.now(UTC) - timedelta(hours=1))
    install.model.on(ASKED, Say("Half of it", gate=asyncio.Event()))
    await install.start(RUN_TIMEOUT_SECONDS=2)

    recap = await reply_to(install.owner, "/recap")

    assert "Issues opened (1)" in recap and "lacks a summary" in recap


@pytest.mark.slow
async def test_scheduled_recaps_meet_with_no_gap_and_no_overlap_whatever_fails_between_them(repodesk):
    team = await Team.create(repodesk)
    repo, seat = team.repo, team.admin
    repodesk.model.on(repo.full_name, '{"summary": "Steady."}')
    automation = await automate(repodesk, seat, task="recap", silent_when_empty=True)

    async def after(title):
        repo.open_issue(title)
        await in_a_later_second()
        return await fire(repodesk, automation)

    silent = await fire(repodesk, automation)
    assert silent["state"] == "silent" and not calls_for(repodesk, team)
    first = await after("First")
    assert "First" in (await seat.next_message()).text and first["since"] == silent["until"]

    seat.chat.shut_out = True
    assert (await after("Undelivered"))["cause"] == "destination_lost"
    await repodesk.idle()
    seat.block_bot(False)
    assert "Blocked" not in await reply_to(seat, "/automations")
    second = await after("Second")
    text = (await seat.next_message()).text
    assert second["since"] == first["until"] and "Undelivered" in text and "First" not in text

    repodesk.github.inject("list_issues", Answer(403, {"message": "Resource not accessible"}))
    await after("Unread")
    assert f"{repo.full_name} cannot be read" in (await seat.next_message()).text
    repodesk.model.on(repo.full_name, "No JSON at all.")
    await after("Third")
    text = (await seat.next_message()).text
    assert "Issues opened (2)" in text and "Unread" in text and "lacks a summary" in text


@pytest.mark.slow
async def test_a_burst_of_events_is_one_message_with_no_model_call_while_its_owner_has_access(repodesk):
    team = await Team.create(repodesk)
    repo, seat = team.repo, await team.person("read")
    events = ["failed_checks", "review_requests", "releases", "new_issues"]
    assert (await ask(repodesk, seat, "propose_subscription", repo="other/secret", events=events))[0] is None
    card, _ = await ask(repodesk, seat, "propose_subscription", repo="shop", events=events)
    await approve(repodesk, seat, card)
    change, calls = pull(repo, "Add coupons"), len(repodesk.model.calls)

    repo.check("main", "unit", "failure")
    repo.check("main", "passing", "success")
    repo.check(change.head_ref, "elsewhere", "failure")
    change.request_review("reviewer")
    repo.release("v3.0")
    issue = repo.open_issue("It rounds down")
    burst = await seat.next_message()

    for words in ["Check failed on main: unit", "Review requested from reviewer", "v3.0", "It rounds down"]:
        assert burst.text.count(words) == 1
    assert not re.search("passing|elsewhere", burst.text) and issue.html_url in burst.links
    assert len(repodesk.model.calls) == calls

    del repo.collaborators[seat.login]
    repo.open_issue("A secret")
    assert "can no longer reach the repository" in (await seat.next_message()).text
    assert not any("A secret" in message.text for message in seat.messages)


async def test_without_webhooks_a_topic_hears_of_events_by_polling(repodesk):
    seat = repodesk.group.seat(repodesk.member().user_id, 603)
    card, _ = await ask(repodesk, seat, "propose_subscription", repo="acme/shop", events=["releases"])
    automation = await approve(repodesk, seat, card)

    repodesk.repo.release("v9.9")

    assert "Released: v9.9" in (await seat.next_message()).text
    await say(seat, f"/automations delete {automation.hex[-6:]}")
