"""The stand-in itself: its accounts, tokens and repositories, and the routes of every area."""

import importlib
import itertools
import json
import pkgutil
import secrets
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from aiohttp import web

from demo.github import areas
from demo.github.accounts import Grant, User
from demo.github.apps import PERMISSIONS, App, Installation
from demo.github.gitstore import Files, GitStore
from demo.github.repository import Repository
from demo.github.routing import Call, Route
from demo.github.webhooks import Webhooks
from demo.github.wire import Json, now
from demo.standin import Answer, StandIn


def primary_rate_limit(seconds: int = 1, times: int = 1) -> Answer:
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}
    return Answer(403, {"message": "API rate limit exceeded"}, headers, times=times)


def secondary_rate_limit(seconds: int | None = 1, times: int = 1) -> Answer:
    headers = {"x-ratelimit-remaining": "4000"} | ({"retry-after": str(seconds)} if seconds else {})
    return Answer(403, {"message": "You have exceeded a secondary rate limit."}, headers, times=times)


class GitHubStandIn(StandIn):
    """`token` belongs to the account `login`, which administers every repository added here."""

    login = "token-owner"

    def __init__(self, port: int = 0, *, html_host: str | None = None) -> None:
        super().__init__(port)
        self.html_host = html_host  # "https://github.com" makes links look like the real ones
        self.largest_page = 100
        self.hourly_limit: int | None = None  # None is as on an Enterprise server without rate limits
        self.used: Counter[str] = Counter()  # by login, the REST requests that count against the limit
        self.teams: dict[str, list[str]] = {}  # logins, by the team's slug
        self.repositories: list[Repository] = []
        self.users: dict[str, User] = {}
        self.grants: dict[str, Grant] = {}
        self.calls: list[Call] = []
        self.github_app: App | None = None
        self.manifests: dict[str, Json] = {}
        self.webhooks = Webhooks(self.changed)
        self.folder = tempfile.TemporaryDirectory(prefix="github-", ignore_cleanup_errors=True)
        self._ids = itertools.count(5_000_000_001)  # GitHub's ids outgrew 32 bits
        self.token = self.user(self.login).token
        for module in pkgutil.iter_modules(areas.__path__):
            for route in importlib.import_module(f"{areas.__name__}.{module.name}").routes:
                self.app.router.add_route(route.method, route.path, partial(self._handle, route))

    async def __aexit__(self, *_: object) -> None:
        self.webhooks.close()
        await super().__aexit__()
        self.folder.cleanup()

    @property
    def html_root(self) -> str:
        return self.html_host or self.url

    def next_id(self) -> int:
        return next(self._ids)

    def user(self, login: str) -> User:
        """The account with this login, made on first mention, with a personal token of its own."""
        if login.lower() not in self.users:
            user = User(self.next_id(), login, "Bot" if login.endswith("[bot]") else "User")
            user.token = self.add_token(Grant(user))
            self.users[login.lower()] = user
        return self.users[login.lower()]

    def add_token(self, grant: Grant, prefix: str = "ghp") -> str:
        token = f"{prefix}_{secrets.token_hex(18)}"
        self.grants[token] = grant
        return token

    def limited_token(self, **permissions: str) -> str:
        """A fine-grained token of `login`, as in `limited_token(contents="read")`."""
        return self.add_token(Grant(self.user(self.login), permissions, fine_grained=True), "github_pat")

    def token_awaiting_sso(self) -> str:
        """A token of `login` that every repository refuses until it is authorized for single sign-on."""
        return self.add_token(Grant(self.user(self.login), awaits_sso=True))

    def grant_of(self, token: str) -> Grant | None:
        grant = self.grants.get(token)
        return None if grant is None or (grant.expires_at and grant.expires_at <= now()) else grant

    def add_repository(
        self,
        full_name: str,
        files: Files | None = None,
        *,
        default_branch: str = "main",
        private: bool = True,
    ) -> Repository:
        """With `files={}` the repository has no commit."""
        repo = self._new_repository(full_name)
        repo.default_branch, repo.private = default_branch, private
        repo.git.create(default_branch)
        self.repositories.append(repo)
        if files := {"README.md": f"# {repo.name}\n"} if files is None else files:
            repo.commit(files, "Start the project")
        return repo

    def serve_local(self, full_name: str, path: Path | str) -> Repository:
        """Serves what is committed at `path`, or raises ValueError. Pushes go to the stand-in's copy."""
        repo = self._new_repository(full_name)
        repo.default_branch = repo.git.borrow(Path(path))
        self.repositories.append(repo)
        return repo

    def find_repository(self, name_or_id: str) -> Repository | None:
        wanted = name_or_id.lower()
        present = (repo for repo in self.repositories if wanted in (repo.full_name.lower(), str(repo.id)))
        renamed = (repo for repo in self.repositories if wanted in repo.former_names)
        return next(itertools.chain(present, renamed), None)

    def create_app(self, slug: str = "repodesk", permissions: Mapping[str, str] = PERMISSIONS) -> App:
        """Set the App's `webhook_url` to have events delivered."""
        self.github_app = App(self, self.next_id(), slug, self.user(f"{slug}[bot]"), dict(permissions))
        return self.github_app

    def installation_of(self, repo: Repository) -> Installation | None:
        installations = self.github_app.installations if self.github_app else []
        return next((found for found in installations if repo in found.repositories), None)

    def calls_to(self, operation: str) -> list[Call]:
        """The calls that were carried out or refused, without those that a fault took first."""
        return [call for call in self.calls if call.operation == operation]

    def _new_repository(self, full_name: str) -> Repository:
        number = self.next_id()
        git = GitStore(Path(self.folder.name, f"{number}.git"))
        return Repository(self, number, full_name, git, collaborators={self.login: "admin"})

    async def _handle(self, route: Route, request: web.Request) -> web.StreamResponse:
        body: Json = {}
        if request.content_type == "application/json" and request.can_read_body:
            try:
                body = json.loads(await request.read()) or {}
            except ValueError:
                return web.json_response({"message": "Problems parsing JSON"}, status=400)
        call = Call(self, request, route.handler.__name__, body)

        async def carry_out() -> web.Response:
            reply = await self._metered(route, call)
            call.status = reply.status
            self.calls.append(call)
            return reply

        payload = {**request.match_info, **request.query, **body}
        return await self.serve(call.operation, request, payload, carry_out)

    async def _metered(self, route: Route, call: Call) -> web.Response:
        """Every reply but a 304 counts, refusals too."""
        grant = self.grant_of(call.request.headers.get("Authorization", "").partition(" ")[2])
        if grant is None or route.path == "/graphql":
            return await route.answer(call)
        login, limit = grant.user.login, self.hourly_limit
        if limit is not None and self.used[login] >= limit:
            reply = web.json_response({"message": "API rate limit exceeded"}, status=403)
        else:
            reply = await route.answer(call)
            self.used[login] += reply.status != 304
        if limit is not None:
            left, reset = max(limit - self.used[login], 0), int(time.time()) + 3600
            for name, value in {"limit": limit, "remaining": left, "reset": reset}.items():
                reply.headers[f"x-ratelimit-{name}"] = str(value)
        return reply
