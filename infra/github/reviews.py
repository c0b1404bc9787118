"""Reviews and inline comments. RepoDesk's own reviews only comment; a person's verdict is in `changes`."""

from collections.abc import AsyncIterator, Sequence

from infra.github.client import GitHubSession
from infra.github.graphql import Connection, Node, query, repository_variables
from infra.github.markers import find_marked
from infra.github.pulls import pull_path
from infra.github.repositories import repository_path
from models.github.content import GHOST, DraftComment, Review, ReviewComment
from models.github.types import Account, Published

REVIEW_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved resolvedBy { databaseId login } comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}"""


class _Resolver(Node):
    database_id: int = GHOST.id
    login: str = GHOST.login


class _FirstComment(Node):
    full_database_id: int = 0


class _Thread(Node):
    is_resolved: bool
    resolved_by: _Resolver = _Resolver()
    comments: Connection[_FirstComment]


async def create_review(
    session: GitHubSession,
    full_name: str,
    number: int,
    *,
    commit: str,
    body: str,
    comments: Sequence[DraftComment] = (),
) -> Published:
    """Posts a review. If one comment is outside the diff, the whole review is refused as INVALID."""
    inline = [comment.model_dump(exclude_none=True) for comment in comments]
    request = {"commit_id": commit, "body": body, "event": "COMMENT", "comments": inline}
    reply = await session.write("POST", f"{pull_path(full_name, number)}/reviews", request, expect=200)
    return reply.parse(Review).published


async def find_review(session: GitHubSession, full_name: str, number: int, marker: str) -> Published | None:
    review = await find_marked(session, list_reviews(session, full_name, number), marker)
    return review.published if review else None


def list_reviews(session: GitHubSession, full_name: str, number: int) -> AsyncIterator[Review]:
    return session.pages(f"{pull_path(full_name, number)}/reviews", Review)


def list_review_comments(session: GitHubSession, full_name: str, number: int) -> AsyncIterator[ReviewComment]:
    return session.pages(f"{pull_path(full_name, number)}/comments", ReviewComment)


async def find_review_comment(
    session: GitHubSession, full_name: str, number: int, marker: str
) -> Published | None:
    comment = await find_marked(session, list_review_comments(session, full_name, number), marker)
    return comment.published if comment else None


async def reply_in_thread(
    session: GitHubSession, full_name: str, number: int, first_comment_id: int, body: str
) -> Published:
    """Replies in a review thread. GitHub needs the thread's first comment: `in_reply_to_id or id`."""
    path = f"{pull_path(full_name, number)}/comments/{first_comment_id:d}/replies"
    return (await session.write("POST", path, {"body": body})).parse(ReviewComment).published


async def update_review_comment(
    session: GitHubSession, full_name: str, comment_id: int, body: str
) -> Published:
    path = f"{repository_path(full_name)}/pulls/comments/{comment_id:d}"
    return (await session.write("PATCH", path, {"body": body}, expect=200)).parse(ReviewComment).published


async def resolved_threads(session: GitHubSession, full_name: str, number: int) -> dict[int, Account]:
    """Who resolved each resolved thread, by the id of its first comment."""
    resolved: dict[int, Account] = {}
    variables, at = (
        repository_variables(full_name) | {"number": number},
        "repository.pullRequest.reviewThreads",
    )
    while True:
        page = (await query(session, REVIEW_THREADS, variables, Connection[_Thread], at=at)).value
        for thread in page.readable:
            if thread.is_resolved:
                by = Account(id=thread.resolved_by.database_id, login=thread.resolved_by.login)
                resolved |= {comment.full_database_id: by for comment in thread.comments.readable}
        if not page.page_info.has_next_page:
            return resolved
        variables["after"] = page.page_info.end_cursor
