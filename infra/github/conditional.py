"""One poll's conditional (ETag) requests. Only a 304 is free, so requests that keep costing back off."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import TypeVar

from infra.github.client import PAGE_SIZE, GitHubSession, Query, Tagged
from models.failures import Refused
from models.github.events import Backoff
from models.github.types import GitHubCause

T = TypeVar("T")

LONGEST_BACKOFF = timedelta(minutes=30)
# Stars and download counts change a list without any event. This must stay below the polls' overlap.
_LONGEST_WITHOUT_NEWS = timedelta(minutes=8)
_ENDS_THE_POLL = (GitHubCause.BAD_TOKEN, GitHubCause.SSO_REQUIRED, GitHubCause.MOVED)


class Skipped(Exception):
    """The request was refused, or was not sent because of a backoff."""


class ConditionalReader:
    def __init__(
        self,
        session: GitHubSession,
        root: str,
        began: datetime,
        etags: Mapping[str, str],
        backoffs: Mapping[str, Backoff],
    ) -> None:
        self.session = session
        self.etags: dict[str, str] = {}
        self.backoffs = {name: last for name, last in backoffs.items() if last.until > began}
        self.refusals: set[str] = set()
        self._root, self._began, self._old_etags, self._old_backoffs = root, began, etags, backoffs

    async def get(
        self,
        path: str,
        shape: type[T],
        etag: str | None,
        query: Query | None = None,
        *,
        key: str | None = None,
        permission: str | None = None,
    ) -> Tagged[T] | None:
        """None if it is unchanged. Paths that name one `permission` back off together when it is lacking."""
        if path in self.backoffs or permission in self.backoffs:
            raise Skipped
        try:
            return await self.session.get_if_changed(self._root + path, shape, etag, query, key=key)
        except Refused as refused:
            if refused.cause in _ENDS_THE_POLL:  # it is then repeated from the same point
                raise
            self.refusals.add(refused.cause)
            is_lacking = refused.cause == GitHubCause.FORBIDDEN
            self._back_off(permission if permission and is_lacking else path, LONGEST_BACKOFF)
            raise Skipped from refused

    async def changed(self, path: str, shape: type[T], query: Query | None = None) -> Tagged[T] | None:
        """As `get`, with the ETag that the last poll kept for this path."""
        found = await self.get(path, shape, self._keep_etag(path), query)
        if found and found.etag:
            self.etags[path] = found.etag
        return found

    async def recent(
        self,
        path: str,
        item: type[T],
        query: Query,
        is_recent: Callable[[T], bool],
        *,
        is_ordered: bool = True,
    ) -> list[T]:
        """The recent items of a list that is newest first, oldest first. Unordered, only its first page."""
        query, without_news = {"per_page": PAGE_SIZE, **query}, f"no news:{path}"
        if without_news in self.backoffs:
            self._keep_etag(path)
            raise Skipped
        if (page := await self.changed(path, list[item], query)) is None:  # type: ignore[valid-type]
            return []
        items: list[T] = page.value
        if is_ordered and page.has_more_pages and all(map(is_recent, items)):
            items = []
            async for found in self.session.pages(self._root + path, item, query):
                if not is_recent(found):
                    break
                items.append(found)
        if not (items := [found for found in reversed(items) if is_recent(found)]):
            self._back_off(without_news, _LONGEST_WITHOUT_NEWS)
        return items

    async def whole(self, path: str, item: type[T]) -> list[T]:
        """Every item of an oldest-first list, or nothing if the list is unchanged."""
        page = await self.changed(path, list[item], {"per_page": PAGE_SIZE})  # type: ignore[valid-type]
        if page is None or not page.has_more_pages:
            return page.value if page else []
        self.etags.pop(path, None)  # a later page can change while the first does not
        return [found async for found in self.session.pages(self._root + path, item)]

    def _keep_etag(self, path: str) -> str | None:
        if etag := self._old_etags.get(path):
            self.etags[path] = etag
        return etag

    def _back_off(self, name: str, longest: timedelta) -> None:
        self.backoffs[name] = Backoff.after(self._old_backoffs.get(name), self._began, longest)
