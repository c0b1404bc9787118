"""Comments in the conversation of an issue or a pull request, and reactions to comments."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Literal

from infra.github.client import GitHubSession
from infra.github.markers import CLOCK_SKEW, find_marked
from infra.github.repositories import repository_path
from models.github.content import Comment
from models.github.types import Published

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


async def create_comment(session: GitHubSession, full_name: str, number: int, body: str) -> Published:
    path = f"{repository_path(full_name)}/issues/{number:d}/comments"
    comment = (await session.write("POST", path, {"body": body})).parse(Comment)
    return comment.published


async def update_comment(session: GitHubSession, full_name: str, comment_id: int, body: str) -> Published:
    path = f"{repository_path(full_name)}/issues/comments/{comment_id:d}"
    comment = (await session.write("PATCH", path, {"body": body}, expect=200)).parse(Comment)
    return comment.published


async def find_comment(
    session: GitHubSession, full_name: str, number: int, marker: str, since: datetime | None = None
) -> Published | None:
    comments = list_comments(session, full_name, number, since=since and since - CLOCK_SKEW)
    comment = await find_marked(session, comments, marker)
    return comment.published if comment else None


def list_comments(
    session: GitHubSession, full_name: str, number: int, *, since: datetime | None = None
) -> AsyncIterator[Comment]:
    """Oldest first."""
    return session.pages(
        f"{repository_path(full_name)}/issues/{number:d}/comments", Comment, {"since": since}
    )


async def add_reaction(
    session: GitHubSession, full_name: str, comment_id: int, content: Reaction, *, in_review: bool = False
) -> None:
    """Adds a reaction. It is safe to repeat: GitHub keeps one of a kind for each account."""
    path = f"{repository_path(full_name)}/{'pulls' if in_review else 'issues'}/comments/{comment_id:d}"
    await session.write("POST", f"{path}/reactions", {"content": content}, expect=(200, 201), repeatable=True)
