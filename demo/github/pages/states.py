"""The state of an issue, a pull request and its checks, in the words of GitHub's pages."""

import re
from typing import NamedTuple

from demo.github.issue import Comment, Issue
from demo.github.pull import Pull, Review, ReviewComment
from demo.github.repository import Repository

_MERGE_STATES = {
    "clean": "Ready to merge",
    "unstable": "Can be merged, though not all checks have passed",
    "blocked": "Merging is blocked",
    "behind": "This branch is out of date",
    "dirty": "This branch has conflicts",
    "draft": "This pull request is still a draft",
}


class Check(NamedTuple):
    name: str
    result: str  # "success", "failure" or "pending"
    url: str | None


def state_of(item: Issue) -> str:
    if isinstance(item, Pull) and item.merged_at:
        return "merged"
    return "draft" if isinstance(item, Pull) and item.draft and item.state == "open" else item.state


def merge_state(pull: Pull) -> str:
    if pull.state == "open":
        return _MERGE_STATES[pull.mergeability.state()]
    return f"Merged by {pull.merged_by.login}" if pull.merged_by else "Closed without merging"


def review_state(pull: Pull) -> str:
    verdicts = [f"{deed_of(review)}: {review.user.login}" for review in pull.mergeability.verdicts]
    return ", ".join([*verdicts, *(f"review requested: {user.login}" for user in pull.requested_reviewers)])


def deed_of(post: Comment | Review) -> str:
    return post.state.lower().replace("_", " ") if isinstance(post, Review) else "commented"


def checks_of(repo: Repository, sha: str) -> list[Check]:
    urls: dict[str, str | None] = {run.name: run.html_url for run in repo.check_runs if run.head_sha == sha}
    urls |= {status.context: status.target_url for status in repo.ci.statuses_of(sha)}
    return [Check(name, result, urls[name]) for name, result in repo.ci.results_of(sha).items()]


def overall_result(repo: Repository, sha: str) -> str | None:
    results = repo.ci.results_of(sha).values()
    return next((result for result in ("failure", "pending", "success") if result in results), None)


def timeline(item: Issue) -> list[Comment | Review]:
    """In order, which is that of their ids. A review that only wraps a reply is shown in its thread."""
    reviews = item.reviews if isinstance(item, Pull) else []
    shown = [review for review in reviews if review.body or review.state != "COMMENTED" or threads_of(review)]
    posts: list[Comment | Review] = [*item.comments, *shown]
    return sorted(posts, key=lambda post: post.id)


def threads_of(review: Review) -> list[list[ReviewComment]]:
    return [
        [first, *(reply for reply in review.pull.review_comments if reply.in_reply_to is first)]
        for first in review.comments
        if first.in_reply_to is None
    ]


def matches(item: Issue, query: str) -> bool:
    """GitHub's search: words, and `is:`, `state:`, `author:`, `assignee:`, `label:`, `review-requested:`."""
    pull = item if isinstance(item, Pull) else None
    state = [item.state, state_of(item)]
    facts = {
        "is": [*state, "pr" if pull else "issue"],
        "state": state,
        "author": [item.user.login],
        "assignee": [user.login for user in item.assignees],
        "label": item.labels,
        "review-requested": [user.login for user in pull.requested_reviewers] if pull else [],
    }
    for name, quoted, word in re.findall(r'(?:([\w-]+):)?(?:"([^"]*)"|(\S+))', query.casefold()):
        wanted = quoted or word
        if name in facts and wanted not in map(str.casefold, facts[name]):
            return False
        if not name and wanted not in f"{item.title} {item.body}".casefold():
            return False
    return True
