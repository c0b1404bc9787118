"""Declares routes, and gives each the checks that GitHub makes first: token, access and permission."""

from __future__ import annotations

import base64
import hashlib
import inspect
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web

from demo.github.accounts import Grant
from demo.github.wire import BODY_LIMIT, ApiError, Json, invalid, not_found

if TYPE_CHECKING:
    from demo.github.apps import App
    from demo.github.repository import Repository
    from demo.github.server import GitHubStandIn

T = TypeVar("T")
Handler = Callable[["Call"], web.Response | Awaitable[web.Response]]

REPO = "/repos/{owner}/{name}"
NUMBER = r"{number:\d+}"


@dataclass
class Call:
    github: GitHubStandIn
    request: web.Request
    operation: str
    body: Json
    status: int = 0
    _repo: Repository | None = field(default=None, repr=False)

    @property
    def token(self) -> str:
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            raise ApiError(401, "Requires authentication")
        return token

    @property
    def basic_auth(self) -> tuple[str, str]:
        scheme, _, encoded = self.request.headers.get("Authorization", "").partition(" ")
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
        user, _, password = pair.partition(":")
        return user, password

    @cached_property
    def grant(self) -> Grant:
        if grant := self.github.grant_of(self.token):
            return grant
        raise ApiError(401, "Bad credentials")

    @property
    def login(self) -> str:
        return self.grant.user.login

    @property
    def app(self) -> App:
        """The App, if the call carries its JSON web token."""
        if self.github.github_app is None:
            raise ApiError(404, "Integration not found")
        self.github.github_app.verify(self.token)
        return self.github.github_app

    @property
    def repo(self) -> Repository:
        assert self._repo, "only a route that `needs` a permission has a repository"
        return self._repo

    def admit(self, needs: str) -> None:
        """Finds the repository. One that the token cannot see does not exist."""
        where, grant = self.request.match_info, self.grant
        name = where.get("id") or f"{where['owner']}/{where['name']}"
        self._repo = repo = self.github.find_repository(name)
        if repo is None or not grant.sees(repo):
            raise not_found()
        if grant.awaits_sso:
            refusal = ApiError(403, "Resource protected by organization SAML enforcement.")
            refusal.headers["X-GitHub-SSO"] = f"required; url={self.github.url}/orgs/{repo.owner.login}/sso"
            raise refusal
        if name.lower() not in (repo.full_name.lower(), str(repo.id)):
            moved = web.HTTPMovedPermanently if self.request.method == "GET" else web.HTTPTemporaryRedirect
            raise moved(f"{self.github.url}/repositories/{repo.id}{self.request.path_qs.split(name, 1)[1]}")
        self.require(needs)

    def require(self, needs: str) -> None:
        """`needs` is like "issues:write", or several joined by | of which one is enough."""
        if not any(self.grant.may(self.repo, need) for need in needs.split("|")):
            holder = "integration" if self.grant.installation else "personal access token"
            raise ApiError(403, f"Resource not accessible by {holder}")
        if self.repo.archived and self.request.method != "GET":
            raise ApiError(403, "Repository was archived so is read-only.")

    def require_role(self, role: str) -> None:
        if not self.grant.has_role(self.repo, role):
            raise ApiError(403, "Must have admin rights to Repository.")

    def number(self, name: str = "number") -> int:
        return int(self.request.match_info[name])

    def query(self, name: str, default: str = "", allowed: Sequence[str] = ()) -> str:
        value = self.request.query.get(name, default)
        if allowed and value not in allowed:
            raise invalid(name, f"{value} is not one of {', '.join(allowed)}")
        return value

    def time(self, name: str) -> datetime | None:
        try:
            return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z") if (text := self.query(name)) else None
        except ValueError:
            raise invalid(name, f"The {name} parameter needs to be in ISO 8601 format") from None

    def text(self, name: str, *, required: bool = True, limit: int = BODY_LIMIT) -> str:
        value = self.body.get(name) or ""
        if not isinstance(value, str) or (required and not value.strip()):
            raise invalid(name, f"{name} cannot be blank")
        if len(value) > limit:
            raise invalid(name, f"{name} is too long (maximum is {limit} characters)")
        return value

    def reply(self, value: object, status: int = 200) -> web.Response:
        text = json.dumps(value)
        if self.request.method != "GET":
            return web.json_response(text=text, status=status)
        etag = f'W/"{hashlib.sha256((self.token + text).encode()).hexdigest()}"'
        if self.request.headers.get("If-None-Match") == etag:
            return web.Response(status=304, headers={"ETag": etag})
        return web.json_response(text=text, status=status, headers={"ETag": etag})

    def page(
        self, items: Sequence[T], show: Callable[[T], Any], key: str | None = None, **rest: object
    ) -> web.Response:
        size = min(int(self.query("per_page", "30")), self.github.largest_page)
        page = int(self.query("page", "1"))
        shown = [show(item) for item in items[(page - 1) * size : page * size]]
        reply = self.reply({"total_count": len(items), key: shown, **rest} if key else shown)
        if page * size < len(items):
            url = self.request.rel_url.update_query(page=page + 1).raw_path_qs
            if self._repo:
                url = url.replace(f"/repos/{self._repo.full_name}", f"/repositories/{self._repo.id}", 1)
            reply.headers["Link"] = f'<{self.github.url}{url}>; rel="next"'
        return reply


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    needs: str | None
    handler: Handler

    async def answer(self, call: Call) -> web.Response:
        try:
            if "User-Agent" not in call.request.headers:
                raise ApiError(403, "Please make sure your request has a User-Agent header")
            if self.needs:
                call.admit(self.needs)
            reply = self.handler(call)
            return await reply if inspect.isawaitable(reply) else reply
        except ApiError as error:
            return web.json_response(error.body, status=error.status, headers=error.headers)


class Routes(list[Route]):
    """A handler's name is the operation under which faults are injected."""

    def __call__(self, method: str, path: str, needs: str | None = None) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, needs, handler))
            if needs and path.startswith(REPO):
                self.append(Route(method, path.replace(REPO, r"/repositories/{id:\d+}"), needs, handler))
            return handler

        return declare
