from datetime import UTC, datetime, timedelta

import pytest

from demo.standin import Answer
from infra.github.comments import add_reaction, create_comment, find_comment, update_comment
from infra.github.history import list_check_runs, list_commits, list_releases
from infra.github.issues import find_issue, list_issues
from infra.github.pulls import create_pull, find_pull, get_pull, list_pull_files, list_pulls
from infra.github.reviews import create_review, find_review, list_review_comments, reply_in_thread
from models.failures import Refused, Uncertain
from models.github.content import DraftComment
from models.github.types import GitHubCause

MARKER = "<!-- repodesk:1 -->"
NAME = "acme/shop"


async def listed(items):
    return [item async for item in items]


@pytest.fixture
def pull(repo):
    cart = repo.read("cart.py").replace("line 5\n", "five\n").replace("line 30\n", "thirty\n")
    repo.commit({"cart.py": cart, "logo.png": b"\0\1"}, "Spell the numbers", "fix/cart")
    return repo.open_pull("fix/cart", "Spell the numbers")


async def test_a_pull_request_with_a_lost_reply_is_found_by_its_branch_and_not_a_forks(hub, repo, session):
    fork = repo.fork("stranger")
    fork.commit({"a": "theirs"}, branch="task/1")
    repo.open_pull("task/1", body=MARKER, fork=fork, by="stranger")
    repo.commit({"a": "ours"}, branch="task/1")
    assert await find_pull(session, NAME, "task/1") is None
    hub.inject("create_pull", Answer(502, after=True))

    with pytest.raises(Uncertain):
        await create_pull(session, NAME, head="task/1", base="main", title="Ours", body=MARKER)
    with pytest.raises(Refused, match=GitHubCause.INVALID):
        await create_pull(session, NAME, head="task/1", base="main", title="Ours", body=MARKER)

    found = await find_pull(session, NAME, "task/1")
    assert (found.number, found.draft, found.head.sha) == (2, True, repo.branches["task/1"])
    assert (await get_pull(session, NAME, 1)).is_from_fork
    assert await listed(list_issues(session, NAME)) == []
    assert await find_issue(session, NAME, MARKER, datetime.now(UTC)) is None


async def test_a_pull_request_shows_its_own_changes_until_it_merges(repo, session, pull):
    repo.commit({"other.py": "unrelated\n"})
    repo.commit({"new.py": "x\n"}, branch="fix/cart")

    files = {file.filename: file for file in await listed(list_pull_files(session, NAME, pull.number))}
    assert list(files) == ["cart.py", "logo.png", "new.py"]
    assert (files["cart.py"].additions, files["cart.py"].deletions, files["logo.png"].patch) == (2, 2, None)

    pull.merge()
    assert (await get_pull(session, NAME, pull.number)).is_merged
    assert (repo.read("new.py"), repo.read("other.py")) == ("x\n", "unrelated\n")


async def test_listing_recent_pull_requests_stops_at_the_first_older_one(hub, repo, session):
    hub.largest_page = 2
    now = datetime.now(UTC)
    for days in range(7):
        repo.commit({"a": str(days)}, branch=f"b{days}")
        repo.open_pull(f"b{days}", at=now - timedelta(days=days))

    recent = await listed(list_pulls(session, NAME, since=now - timedelta(days=2, hours=1)))

    assert [pull.head.ref for pull in recent] == ["b0", "b1", "b2"]
    assert len(hub.calls_to("list_pulls")) == 2


@pytest.mark.parametrize(
    "place",
    [
        {"line": 15},
        {"line": 30, "start_line": 5},
        {"line": 5, "start_line": 5},
        {"line": 1, "path": "logo.png"},
    ],
)
async def test_one_comment_outside_the_diff_refuses_the_whole_review(session, pull, place):
    good = DraftComment(path="cart.py", line=5, body="Fine")
    comments = [good, good.model_copy(update=place)]

    with pytest.raises(Refused, match=GitHubCause.INVALID):
        await create_review(
            session, NAME, pull.number, commit=pull.head_sha, body="Review", comments=comments
        )

    assert (pull.reviews, pull.review_comments) == ([], [])


async def test_inline_comments_move_with_their_lines_or_go_out_of_date(repo, session, pull):
    comments = [DraftComment(path="cart.py", line=n, start_line=n - 1, body="Look") for n in (5, 30)]
    review = await create_review(session, NAME, 1, commit=pull.head_sha, body=MARKER, comments=comments)
    await reply_in_thread(session, NAME, 1, pull.review_comments[1].id, "More")
    repo.commit(
        {"cart.py": "top\n" + repo.read("cart.py", "fix/cart").replace("five", "5")}, branch="fix/cart"
    )

    assert [comment.line for comment in await listed(list_review_comments(session, NAME, 1))] == [
        None,
        31,
        31,
    ]
    assert await find_review(session, NAME, 1, MARKER) == review


async def test_a_comment_is_found_by_its_marker_edited_and_reacted_to_once(session, pull):
    pull.comment(MARKER, by="stranger")
    assert await find_comment(session, NAME, 1, MARKER) is None

    ours = await create_comment(session, NAME, 1, f"First {MARKER}")
    await update_comment(session, NAME, ours.number, f"Second {MARKER}")
    await add_reaction(session, NAME, ours.number, "eyes")
    await add_reaction(session, NAME, ours.number, "eyes")

    assert await find_comment(session, NAME, 1, MARKER, datetime.now(UTC)) == ours
    assert (pull.comments[1].body, len(pull.comments[1].reactions)) == (f"Second {MARKER}", 1)


async def test_commits_checks_and_releases_are_read(repo, session, pull):
    repo.check("fix/cart", "tests", "success")
    repo.check("fix/cart", "tests", "failure", "1 failed")
    repo.release("v1")
    repo.release("v2", draft=True)

    [run] = await listed(list_check_runs(session, NAME, "fix/cart"))
    assert (run.has_failed, run.output.summary) == (True, "1 failed")
    commits = await listed(list_commits(session, NAME, ref="fix/cart"))
    assert [commit.commit.message for commit in commits] == ["Spell the numbers", "Start the project"]
    assert [release.tag_name for release in await listed(list_releases(session, NAME))] == ["v1"]
