"""Finds RepoDesk's own write by its marker. A copy of the marker by any other account is passed over."""

from collections.abc import AsyncIterator
from datetime import timedelta
from typing import TypeVar

from infra.github.client import GitHubSession
from models.github.content import AuthoredContent

W = TypeVar("W", bound=AuthoredContent)

# How far this machine's clock may be ahead of GitHub's when a search starts from a local time.
CLOCK_SKEW = timedelta(hours=1)


async def find_marked(session: GitHubSession, writings: AsyncIterator[W], marker: str) -> W | None:
    """The first one written, since the token's owner may have quoted it later."""
    login = (await session.login()).lower()
    own = [item async for item in writings if marker in item.body and item.user.login.lower() == login]
    return min(own, key=lambda item: item.id, default=None)
