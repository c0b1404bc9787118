"""Answers GraphQL queries. A field is a value, or a function of the field's arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphql import GraphQLError, GraphQLSchema, build_schema, graphql_sync

from demo.github.accounts import Grant, User
from demo.github.pull import Pull, ReviewComment
from demo.github.repository import Repository
from demo.github.wire import Json, stamp

if TYPE_CHECKING:
    from demo.github.server import GitHubStandIn


@cache
def schema() -> GraphQLSchema:
    built = build_schema(Path(__file__).with_name("schema.graphql").read_text())
    # GitHub's ids outgrew the 32 bits of a GraphQL Int, and it sends them all the same.
    built.type_map["User"].fields["databaseId"].type = built.type_map["BigInt"]  # type: ignore[attr-defined]
    return built


def execute(github: GitHubStandIn, grant: Grant, query: str, variables: Json | None) -> Json:
    result = graphql_sync(schema(), query, _Root(github, grant), variable_values=variables)
    errors = [{"message": e.message, "path": e.path, **(e.extensions or {})} for e in result.errors or ()]
    return {"data": result.data} | ({"errors": errors} if errors else {})


def _error(kind: str, message: str) -> GraphQLError:
    return GraphQLError(message, extensions={"type": kind})


def _actor(user: User) -> Json:
    """Here a bot's login lacks the "[bot]" that REST gives it."""
    return {"__typename": user.type, "login": user.login.removesuffix("[bot]"), "databaseId": user.id}


@dataclass
class _Root:
    github: GitHubStandIn
    grant: Grant

    def repository(self, _: object, owner: str, name: str) -> Json:
        repo = self.github.find_repository(f"{owner}/{name}")
        if repo is None or not self.grant.sees(repo):
            raise _error("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")

        def pull(_: object, number: int) -> Json:
            for found in self._pulls(repo):
                if found.number == number:
                    return self._pull(found)
            raise _error("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")

        def pulls(info: object, states: Sequence[str] = (), orderBy: Json | None = None, **page: Any) -> Json:
            found = [p for p in self._pulls(repo) if not states or _state(p) in states]
            if orderBy:
                time = "updated_at" if orderBy["field"] == "UPDATED_AT" else "created_at"
                found.sort(key=lambda p: (getattr(p, time), p.id), reverse=orderBy["direction"] == "DESC")
            return self._connection(found, self._pull)(info, **page)

        return {"pullRequest": pull, "pullRequests": pulls}

    def search(self, info: object, query: str, type: str, **page: Any) -> Json:
        """Only `repo:` with `review-requested:`, which also finds requests to the person's teams."""
        terms = dict(term.split(":", 1) for term in query.split())
        repo, login = self.github.find_repository(terms["repo"]), terms["review-requested"].lower()
        teams = {slug for slug, logins in self.github.teams.items() if login in map(str.lower, logins)}
        found = [
            pull
            for pull in (self._pulls(repo) if repo and self.grant.sees(repo) else ())
            if pull.state == "open"
            and (teams & {*pull.requested_teams} or self.github.users.get(login) in pull.requested_reviewers)
        ]
        return self._connection(found, self._pull)(info, **page)

    def markPullRequestReadyForReview(self, _: object, input: Json) -> Json:
        for pull in (pull for repo in self.github.repositories for pull in repo.pulls):
            if pull.issue_json()["node_id"] == input["pullRequestId"] and self.grant.sees(pull.repo):
                self._require(pull.repo, "pull_requests:write")
                if pull.user is not self.grant.user:
                    self._require(pull.repo, "contents:write")
                pull.mark_ready(by=self.grant.user.login)
                return {"pullRequest": self._pull(pull)}
        raise _error("NOT_FOUND", "Could not resolve to a node with the global id.")

    def _require(self, repo: Repository, need: str) -> None:
        if not self.grant.may(repo, need):
            holder = "integration" if self.grant.installation else "personal access token"
            raise _error("FORBIDDEN", f"Resource not accessible by {holder}")

    def _pulls(self, repo: Repository) -> list[Pull]:
        self._require(repo, "pull_requests:read")
        return repo.pulls

    def _connection(self, items: Sequence[Any], show: Callable[[Any], Json]) -> Callable[..., Json]:
        def page(_: object, first: int = 0, last: int = 0, after: str | None = None) -> Json:
            if not 0 < (first or last) <= 100:
                raise _error("MISSING_PAGINATION_BOUNDARIES", "`first` or `last` must be from 1 to 100.")
            start = max(len(items) - last, 0) if last else int(after or 0)
            end = start + min(first or last, self.github.largest_page)
            more = {"hasNextPage": end < len(items), "endCursor": str(end)}
            return {"nodes": [show(item) for item in items[start:end]], "pageInfo": more}

        return page

    def _pull(self, pull: Pull) -> Json:
        def mergeable(_: object) -> str:
            return {"unknown": "UNKNOWN", "dirty": "CONFLICTING"}.get(pull.mergeability.ask(), "MERGEABLE")

        def rollup(_: object) -> Json | None:
            self._require(pull.repo, "checks:read")
            results = set(pull.repo.ci.results_of(pull.head_sha).values())
            worst = next((each for each in ("failure", "pending", "success") if each in results), None)
            return {"state": worst.upper()} if worst else None

        def reviewer(asked: User | str) -> Json:
            if isinstance(asked, User):
                return {"requestedReviewer": _actor(asked)}
            if self.grant.installation:  # it would need a permission on the organization's members
                return {"requestedReviewer": _error("FORBIDDEN", "Resource not accessible by integration")}
            return {"requestedReviewer": {"__typename": "Team", "slug": asked}}

        return {
            "__typename": "PullRequest",
            "number": pull.number,
            "title": pull.title,
            "url": pull.html_url,
            "author": _actor(pull.user),
            "createdAt": stamp(pull.created_at),
            "isDraft": pull.draft,
            "headRefOid": pull.head_sha,
            "mergeable": mergeable,
            "reviewDecision": pull.mergeability.decision,
            "latestOpinionatedReviews": self._connection(
                pull.mergeability.verdicts,
                lambda review: {"author": _actor(review.user), "state": review.state},
            ),
            "reviewRequests": self._connection([*pull.requested_reviewers, *pull.requested_teams], reviewer),
            "reviewThreads": self._connection(
                [c for c in pull.review_comments if not c.in_reply_to], self._thread
            ),
            "commits": self._connection([rollup], lambda field: {"commit": {"statusCheckRollup": field}}),
        }

    def _thread(self, first: ReviewComment) -> Json:
        comments = [each for each in first.review.pull.review_comments if first in (each, each.in_reply_to)]
        return {
            "isResolved": first.resolved_by is not None,
            "resolvedBy": first.resolved_by and _actor(first.resolved_by),
            "comments": self._connection(comments, lambda comment: {"fullDatabaseId": str(comment.id)}),
        }


def _state(pull: Pull) -> str:
    return "MERGED" if pull.merged_at else pull.state.upper()
