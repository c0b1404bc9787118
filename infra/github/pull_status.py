"""The reviews, checks and conflicts of open pull requests. GraphQL gives fifty in a request."""

import asyncio
import contextlib
from collections.abc import Callable
from datetime import datetime

from infra.github.ci import read_checks
from infra.github.client import GitHubSession
from infra.github.graphql import Connection, Node, query, repository_variables
from models.failures import Refused
from models.github.ci import CheckState
from models.github.content import GHOST, Text
from models.github.pull_status import PullStatus

MOST_PULLS = 500
_CHECKED_ONE_BY_ONE = 20
_CONFLICT_SECONDS = 1

OPEN_PULLS = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: [OPEN], orderBy: {field: UPDATED_AT, direction: DESC}, first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title url createdAt isDraft headRefOid mergeable reviewDecision author { login }
        latestOpinionatedReviews(first: 20) { nodes { state author { login } } }
        reviewRequests(first: 20) {
          nodes { requestedReviewer { ... on User { login } ... on Bot { login } ... on Team { slug } } }
        }
        commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
      }
    }
  }
}"""
REVIEWS_ASKED = """
query($search: String!) {
  search(query: $search, type: ISSUE, first: 100) { nodes { ... on PullRequest { number } } }
}"""

_ROLLUPS = {"SUCCESS": CheckState.PASSING, "FAILURE": CheckState.FAILING, "ERROR": CheckState.FAILING}


class _Actor(Node):
    login: str = GHOST.login


class _Review(Node):
    state: str
    author: _Actor = _Actor()


class _Reviewer(Node):
    """Neither is set for a team that the token may not see."""

    login: str = ""
    slug: str = ""


class _Request(Node):
    requested_reviewer: _Reviewer = _Reviewer()


class _Rollup(Node):
    state: str


class _Commit(Node):
    status_check_rollup: _Rollup | None = None


class _PullCommit(Node):
    commit: _Commit


class _Numbered(Node):
    number: int = 0


class _Pull(_Numbered):
    title: Text
    url: str
    created_at: datetime
    is_draft: bool
    head_ref_oid: str
    mergeable: str
    review_decision: str = ""
    author: _Actor = _Actor()
    latest_opinionated_reviews: Connection[_Review] = Connection[_Review]()
    review_requests: Connection[_Request] = Connection[_Request]()
    commits: Connection[_PullCommit] = Connection[_PullCommit]()

    def status(self, without_rollup: CheckState) -> PullStatus:
        reviews = self.latest_opinionated_reviews.readable
        asked = [request.requested_reviewer for request in self.review_requests.readable]
        rollup = next((each.commit.status_check_rollup for each in self.commits.readable), None)
        return PullStatus(
            number=self.number,
            title=self.title,
            url=self.url,
            author=self.author.login,
            created_at=self.created_at,
            head=self.head_ref_oid,
            is_draft=self.is_draft,
            has_conflicts={"CONFLICTING": True, "MERGEABLE": False}.get(self.mergeable),
            checks=_ROLLUPS.get(rollup.state, CheckState.PENDING) if rollup else without_rollup,
            approved_by=tuple(each.author.login for each in reviews if each.state == "APPROVED"),
            changes_asked_by=tuple(
                each.author.login for each in reviews if each.state == "CHANGES_REQUESTED"
            ),
            needs_more_approvals=self.review_decision == "REVIEW_REQUIRED",
            awaited=tuple(each.login for each in asked if each.login),
            awaited_teams=tuple(
                f"team {each.slug}" if each.slug else "a team" for each in asked if not each.login
            ),
        )


async def list_pull_statuses(
    session: GitHubSession,
    full_name: str,
    matters: Callable[[PullStatus], bool],
    *,
    most: int = MOST_PULLS,
    wait_for_conflicts: bool = False,
) -> list[PullStatus]:
    """Latest change first. For those that matter, what GitHub leaves open is asked for again."""
    found = await _list(session, full_name, most)
    if wait_for_conflicts and any(matters(each) and each.has_conflicts is None for each in found.values()):
        await asyncio.sleep(_CONFLICT_SECONDS)  # GitHub begins to look for conflicts only when it is asked
        found = await _list(session, full_name, most)
    unknown = [each for each in found.values() if each.checks is CheckState.UNKNOWN and matters(each)]
    for status in unknown[:_CHECKED_ONE_BY_ONE]:
        with contextlib.suppress(Refused):
            checks = await read_checks(session, full_name, status.head)
            found[status.number] = status.model_copy(update={"checks": checks.state})
    return list(found.values())


async def _list(session: GitHubSession, full_name: str, most: int) -> dict[int, PullStatus]:
    variables, at = repository_variables(full_name), "repository.pullRequests"
    found: dict[int, PullStatus] = {}
    while len(found) < most:
        answer = await query(session, OPEN_PULLS, variables, Connection[_Pull], at=at)
        is_hidden = bool(answer.refused_fields - {"requestedReviewer"})
        for pull in answer.value.readable:
            found[pull.number] = pull.status(CheckState.UNKNOWN if is_hidden else CheckState.NONE)
        if not answer.value.page_info.has_next_page:
            break
        variables["after"] = answer.value.page_info.end_cursor
    return found


async def reviews_asked_of(session: GitHubSession, full_name: str, login: str) -> set[int]:
    """The pull requests that await this person or one of their teams. Only the search knows the teams."""
    search = {"search": f"repo:{full_name} is:pr is:open review-requested:{login}"}
    answer = await query(session, REVIEWS_ASKED, search, Connection[_Numbered], at="search")
    return {pull.number for pull in answer.value.readable}
