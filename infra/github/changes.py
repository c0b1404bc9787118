"""The writes behind a card of changes, and the lists from which their values are chosen."""

from collections.abc import AsyncIterator, Mapping
from typing import Literal

from infra.github.client import GitHubSession
from infra.github.graphql import mutate
from infra.github.pulls import pull_path
from infra.github.repositories import repository_path, segment
from models.github.content import Issue, Label, Milestone

ReviewEvent = Literal["COMMENT", "REQUEST_CHANGES", "APPROVE"]

MARK_READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { number } }
}"""


def list_labels(session: GitHubSession, full_name: str) -> AsyncIterator[Label]:
    return session.pages(f"{repository_path(full_name)}/labels", Label)


def list_milestones(session: GitHubSession, full_name: str) -> AsyncIterator[Milestone]:
    """The open ones."""
    return session.pages(f"{repository_path(full_name)}/milestones", Milestone)


async def add_label(session: GitHubSession, full_name: str, number: int, name: str) -> None:
    await session.write("POST", f"{_issue_path(full_name, number)}/labels", {"labels": [name]}, 200)


async def remove_label(session: GitHubSession, full_name: str, number: int, name: str) -> None:
    await session.write("DELETE", f"{_issue_path(full_name, number)}/labels/{segment(name)}", expect=200)


async def set_assigned(session: GitHubSession, full_name: str, number: int, login: str, *, on: bool) -> Issue:
    """Adds or removes an assignee. GitHub silently ignores one who cannot be assigned: check the result."""
    path, body = f"{_issue_path(full_name, number)}/assignees", {"assignees": [login]}
    return (await session.write("POST" if on else "DELETE", path, body, (200, 201))).parse(Issue)


async def update_issue(
    session: GitHubSession, full_name: str, number: int, fields: Mapping[str, object]
) -> Issue:
    """Updates an issue or a pull request. A milestone that the caller may not set is silently ignored."""
    return (await session.write("PATCH", _issue_path(full_name, number), dict(fields), 200)).parse(Issue)


async def request_review(session: GitHubSession, full_name: str, number: int, reviewer: str) -> None:
    """`reviewer` is a login, or organization/team."""
    _, is_team, slug = reviewer.partition("/")
    body = {"team_reviewers": [slug]} if is_team else {"reviewers": [reviewer]}
    await session.write("POST", f"{pull_path(full_name, number)}/requested_reviewers", body)


async def mark_ready(session: GitHubSession, node_id: str) -> None:
    await mutate(session, MARK_READY, {"id": node_id}, at="markPullRequestReadyForReview")


async def update_branch(session: GitHubSession, full_name: str, number: int, head: str) -> None:
    await session.write(
        "PUT", f"{pull_path(full_name, number)}/update-branch", {"expected_head_sha": head}, 202
    )


async def submit_review(
    session: GitHubSession, full_name: str, number: int, event: ReviewEvent, head: str, body: str
) -> None:
    request = {"commit_id": head, "event": event} | ({"body": body} if body else {})
    await session.write("POST", f"{pull_path(full_name, number)}/reviews", request, 200)


async def merge_pull(session: GitHubSession, full_name: str, number: int, head: str, method: str) -> None:
    """Merges a pull request. For an admin this bypasses branch protection: read `mergeable_state` first."""
    await session.write(
        "PUT", f"{pull_path(full_name, number)}/merge", {"sha": head, "merge_method": method}, 200
    )


def _issue_path(full_name: str, number: int) -> str:
    return f"{repository_path(full_name)}/issues/{number:d}"
