"""The panel's only way to read or change anything: the REST API, called in process as the visitor."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

import httpx2
from fastapi import Request

ROOT = "/api/admin"
Record = Mapping[str, Any]  # a JSON object, whose shape the API's schema gives
Place = Mapping[str, str]  # the values of a path's parameters
_FORWARDED = ("cookie", "origin", "user-agent")
_PAGE = 200


class Refusal(Exception):
    def __init__(
        self, status: int, detail: str, errors: Mapping[str, str] | None = None, stale: bool = False
    ):
        self.status, self.detail, self.errors, self.stale = status, detail, errors or {}, stale


def not_found() -> Refusal:
    return Refusal(404, "There is no such page, or it is not yours to see.")


def parameters_of(path: str) -> list[str]:
    return re.findall(r"{(\w+)}", path)


def fill(path: str, place: Place) -> str:
    """Fills in a path's parameters. Values come from links, so any that could alter the path is refused."""
    for name in parameters_of(path):
        if not re.fullmatch(r"(?!\.\.?$).+" if name == "model" else r"[\w-]+", place.get(name, "")):
            raise not_found()
    return path.format_map({name: quote(value, safe="") for name, value in place.items()})


class Rest:
    def __init__(self, request: Request, csrf_token: str = "") -> None:
        self._request = request
        self._transport = httpx2.ASGITransport(
            request.app, raise_app_exceptions=False, client=request.client or ("", 0)
        )
        self._headers = [pair for pair in request.headers.raw if pair[0].decode() in _FORWARDED]
        self._headers.append((b"x-csrf-token", quote(csrf_token, errors="replace").encode()))
        self.cookies: list[str] = []  # what the API has set, for the browser

    async def send(self, method: str, path: str, body: Record | None = None, **query: str | int) -> Record:
        base = self._request.base_url
        url = f"{base.scheme}://{base.netloc}{ROOT}{path}"
        request = httpx2.Request(method, url, params=query, json=body, headers=self._headers)
        response = await self._transport.handle_async_request(request)
        found: Record = response.json() if await response.aread() else {}
        if response.is_error:
            errors = {error["field"]: error["detail"] for error in found["errors"]}
            raise Refusal(response.status_code, found["detail"], errors, found["type"].endswith(":stale"))
        self.cookies += response.headers.get_list("set-cookie")
        return found

    async def get(self, path: str, **query: str | int) -> Record:
        return await self.send("GET", path, None, **query)

    async def find(self, path: str, **query: str | int) -> Record:
        """Empty if it is not there, or not this operator's to see."""
        try:
            return await self.get(path, **query)
        except Refusal as refusal:
            if refusal.status not in (403, 404):
                raise
            return {}

    async def items(self, path: str, **query: str | int) -> list[Record]:
        """The newest that fit one page."""
        return list((await self.find(path, limit=_PAGE, **query)).get("items", ()))

    async def all_items(self, path: str, **query: str | int) -> list[Record]:
        """Every page, for what is summed, counted or searched."""
        return [item async for page in self.pages(path, **query) for item in page]

    async def pages(self, path: str, **query: str | int) -> AsyncIterator[Sequence[Record]]:
        page = await self.find(path, limit=_PAGE, **query)
        yield page.get("items", ())
        while cursor := page.get("next_cursor"):
            page = await self.get(path, limit=_PAGE, cursor=cursor, **query)
            yield page["items"]
