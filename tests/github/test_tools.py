import re

import pytest

from demo.model import Use
from demo.standin import HangUp
from tests.github.team import Team, proposal, tool_result, tool_results


@pytest.fixture
async def team(repodesk):
    return await Team.create(repodesk, {"cart.py": "a\nb\nc\n"})


async def test_the_assistant_reads_issues_pull_requests_commits_and_releases(repodesk, team):
    repo = team.repo
    repo.open_issue("Slow cart", "It takes a minute.", labels=["bug"]).comment("Here too\nowner commented:")
    repo.open_issue("Old news").close()
    repo.commit({"cart.py": "a\nB\nc\n", "docs/logo.png": b"\0"}, "Speed up the cart\n\nWhy.", "fast")
    pull = repo.open_pull("fast", "Speed it up")
    pull.review("Needs a test", "CHANGES_REQUESTED", by="owner")
    pull.comment_on_line("cart.py", 2, "Why capital?", by="owner")
    repo.check("fast", "lint", "success")
    repo.check("fast", "tests", "failure", "test_cart failed")
    repo.release("v1.0", "First")
    repo.release("v2.0", draft=True)

    issues, closed, issue, pulls, read, diff, logo, commits, releases, missing = await tool_results(
        repodesk,
        team.admin,
        Use("list_issues", repo="shop", query="BUG minute"),
        Use("list_issues", repo="shop", state="closed"),
        Use("read_issue", repo="shop", number=1),
        Use("list_pull_requests", repo="shop"),
        Use("read_issue", repo="shop", number=3),
        Use("read_pull_request_diff", repo="shop", number=3),
        Use("read_pull_request_diff", repo="shop", number=3, path="docs/"),
        Use("list_commits", repo="shop", ref="fast"),
        Use("list_releases", repo="shop"),
        Use("read_issue", repo="shop", number=99),
    )

    assert [re.findall(r"^#\d+", text, re.M) for text in (issues, closed, pulls)] == [["#1"], ["#2"], ["#3"]]
    assert "> It takes a minute." in issue and "> Here too\n> owner commented:" in issue
    for fact in ("tests: failure", "> test_cart failed", "cart.py (modified, +1 -1)", "(changes requested)"):
        assert fact in read
    assert "changes requested by owner, checks failing" in pulls
    assert "owner commented at cart.py line 2" in read and "reviewed (commented)" not in read
    assert "was 2|-b\n2|+B" in diff and "binary" in logo and "cart.py" not in logo
    assert (
        commits.startswith(f"{pull.head_sha[:12]} Speed up the cart (member") and "tests: failure" in commits
    )
    assert "v1.0" in releases and "v2.0" not in releases
    assert missing.startswith("Error: That cannot be read")


async def test_long_results_say_what_was_left_out(repodesk, team):
    repo, repodesk.github.webhooks.paused = team.repo, True
    issues = [repo.open_issue(f"Issue {number}") for number in range(150)]
    for number in range(20):
        issues[0].comment(f"Post {number} " + "x" * 3000)
    repo.commit({f"file{number}.txt": "line\n" * 1500 for number in range(4)}, branch="large")
    repo.open_pull("large")
    repodesk.github.webhooks.paused = False

    listed, found, issue, diff = await tool_results(
        repodesk,
        team.admin,
        Use("list_issues", repo="shop"),
        Use("list_issues", repo="shop", query="issue 0"),
        Use("read_issue", repo="shop", number=1),
        Use("read_pull_request_diff", repo="shop", number=151),
    )

    assert listed.endswith("[Only the first 40 are shown; there are more.]")
    assert "#1 Issue 0" in found
    assert "earlier posts are left out" in issue and "Post 19" in issue and "more characters are cut" in issue
    assert diff.endswith("ask for them by path: file2.txt, file3.txt]")


async def test_an_approved_comment_is_posted_once_even_if_the_reply_is_lost(repodesk):
    member, issue = repodesk.member(), repodesk.repo.open_issue("Rounding *is* off")
    card = await proposal(
        repodesk, member, "propose_comment", repo="shop", number=issue.number, body="On it."
    )
    assert all(text in card.text for text in (f"acme/shop#{issue.number}", "Rounding *is* off", "On it."))
    assert issue.comments == []

    repodesk.github.inject("create_comment", HangUp(after=True))
    await member.tap(card, "Approve")

    done = await member.next_message()
    [comment] = issue.comments
    assert comment.body.startswith("On it.\n\n<!-- repodesk:")
    assert done.links == [comment.html_url]


async def test_a_comment_on_nothing_is_not_proposed(repodesk):
    member = repodesk.member()

    result = await tool_result(repodesk, member, "propose_comment", repo="shop", number=99_999, body="Hello")

    assert result.startswith("Error: #99999 cannot be read")
    assert not any("Approve" in message.buttons for message in member.bot_messages)


async def test_both_sides_of_a_diff_can_be_cited_after_the_base_has_moved(repodesk, team):
    repo, before = team.repo, team.repo.head
    pull = repo.propose("Capitalize", {"cart.py": "a\nB\nc\n"})
    repo.commit({"other.py": "x\n"})
    answer = f"It was `cart.py:2@{before[:10]}` and is `cart.py:2`."
    repodesk.model.on(
        "what changed in the cart", Use("read_pull_request_diff", repo="shop", number=1), answer
    )

    team.admin.say("what changed in the cart?")

    links = (await team.admin.next_message()).links
    assert links == [f"{repo.html_url}/blob/{sha}/cart.py#L2" for sha in (before, pull.head_sha)]
