"""The web pages behind the links that RepoDesk shows. They only read, except for the sign-in form."""

import contextlib
from collections.abc import Callable
from functools import wraps
from html import escape
from pathlib import Path

from aiohttp import web

from demo.github.pages import code, states
from demo.github.pages.render import render
from demo.github.pull import Pull
from demo.github.repository import Repository
from demo.github.routing import NUMBER, Call, Routes
from demo.github.wire import ApiError, not_found

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title} · {repository}</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="/_pages/pages.css">
<script type="module" src="/_pages/pages.js"></script>
<header>A local stand-in for GitHub</header>{content}</html>"""
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
_STATIC = Path(code.__file__).with_name("static")
_REPO = "/{owner}/{name}"

routes = Routes()


def _page(
    template: str, title: str, repo: Repository | None, status: int = 200, **values: object
) -> web.Response:
    content = render(template, title=title, repo=repo, **values)
    text = PAGE.format(
        title=escape(title), repository=escape(repo.full_name if repo else "GitHub"), content=content
    )
    headers = {"Content-Security-Policy": _POLICY}
    return web.Response(text=text, status=status, content_type="text/html", headers=headers)


def _repository_page(
    *paths: str,
) -> Callable[[Callable[[Call], web.Response]], Callable[[Call], web.Response]]:
    """Routes the paths under a repository, and answers with a page where there is nothing to show."""

    def declare(show: Callable[[Call], web.Response]) -> Callable[[Call], web.Response]:
        @wraps(show)
        def handler(call: Call) -> web.Response:
            _require_local(call)
            try:
                return show(call)
            except ApiError:
                return _page("missing", "Not found", _find_repository(call), 404)

        for path in paths:
            routes("GET", _REPO + path)(handler)
        return handler

    return declare


def _require_local(call: Call) -> None:
    """The pages show a private repository without a sign-in, so no other site may read or drive them."""
    request, own = call.request, f"http://{call.request.host}"
    if request.url.host not in ("127.0.0.1", "localhost") or request.headers.get("Origin", own) != own:
        raise ApiError(403, "Open this page at 127.0.0.1 or localhost.")


def _find_repository(call: Call) -> Repository | None:
    where = call.request.match_info
    return call.github.find_repository(f"{where['owner']}/{where['name']}")


def _repository(call: Call) -> Repository:
    if repo := _find_repository(call):
        return repo
    raise not_found()


@routes("GET", r"/_pages/{file:pages\.(css|js)}")
def page_asset(call: Call) -> web.Response:
    path = _STATIC / call.request.match_info["file"]
    kind = "text/css" if path.suffix == ".css" else "text/javascript"
    return web.Response(text=path.read_text(encoding="utf-8"), content_type=kind)


@_repository_page("", "/", "/{kind:blob|tree}/{place:.+}")
def file_page(call: Call) -> web.Response:
    """A file, or a folder with its README."""
    repo = _repository(call)
    ref, path = code.split_place(repo, call.request.match_info.get("place", repo.default_branch))
    if (content := repo.git.read(ref, path)) is not None:
        return _page("file", path, repo, ref=ref, path=path, lines=code.highlighted(path, content))
    folder = code.folder(repo, ref, path)
    return _page("folder", path or repo.name, repo, ref=ref, path=path, folder=folder)


@_repository_page("/activity", "/commits", "/commits/{ref:.+}")
def commits_page(call: Call) -> web.Response:
    repo = _repository(call)
    ref = call.request.match_info.get("ref", repo.default_branch)
    return _page("commits", f"Commits on {ref}", repo, commits=code.commits(repo, code.resolve(repo, ref)))


@_repository_page("/commit/{ref}", "/commit/{ref}/checks")
def commit_page(call: Call) -> web.Response:
    repo = _repository(call)
    [commit] = code.commits(repo, code.resolve(repo, call.request.match_info["ref"]), limit=1)
    return _page("commit", commit.subject, repo, commit=commit, files=code.changes_of(repo, commit))


@_repository_page("/compare/{base:.+?}...{head:.+}")
def compare_page(call: Call) -> web.Response:
    repo, where = _repository(call), call.request.match_info
    base, head = code.resolve(repo, where["base"]), code.resolve(repo, where["head"])
    commits, files = code.commits(repo, f"{base}..{head}"), code.changes_between(repo, base, head)
    return _page("commits", f"{where['base'][:40]}…{where['head'][:40]}", repo, commits=commits, files=files)


@_repository_page("/{kind:issues|pulls}")
def list_page(call: Call) -> web.Response:
    repo, kind, query = _repository(call), call.request.match_info["kind"], call.query("q", "is:open")
    everything = repo.pulls if kind == "pulls" else repo.issues
    found = [item for item in reversed(everything) if states.matches(item, query)]
    title = "Pull requests" if kind == "pulls" else "Issues"
    return _page("list", title, repo, kind=kind, query=query, items=found)


@_repository_page("/{kind:issues|pull}/" + NUMBER, "/pull/" + NUMBER + "/{tab:files|checks|commits}")
def issue_page(call: Call) -> web.Response:
    repo = _repository(call)
    issue = repo.issue(call.number())
    pull = issue if isinstance(issue, Pull) else None
    return _page("issue", f"{issue.title} #{issue.number}", repo, issue=issue, pull=pull)


@_repository_page("/actions")
def actions_page(call: Call) -> web.Response:
    repo = _repository(call)
    return _page("runs", "Actions", repo, runs=repo.ci.runs[::-1])


@_repository_page("/actions/runs/" + NUMBER, r"/actions/runs/{run:\d+}/job/" + NUMBER, "/runs/" + NUMBER)
def run_page(call: Call) -> web.Response:
    """A workflow run, one of its jobs, or a check run."""
    repo, number = _repository(call), call.number()
    jobs = [job for run in repo.ci.runs if run.id == number for job in run.jobs.values()]
    check_runs = [check for check in repo.check_runs if check.id == number]
    if not (checks := jobs or check_runs):
        raise not_found()
    return _page("run", ", ".join(check.name for check in checks), repo, checks=checks)


@_repository_page("/releases", "/releases/tag/{tag:.+}")
def releases_page(call: Call) -> web.Response:
    repo, tag = _repository(call), call.request.match_info.get("tag")
    releases = [each for each in reversed(repo.releases) if each.published_at and tag in (None, each.tag)]
    if tag and not releases:
        raise not_found()
    return _page("releases", tag or "Releases", repo, releases=releases)


@routes("GET", "/login/device")
@routes("POST", "/login/device")
async def device_page(call: Call) -> web.Response:
    """Where a person enters the code that `/github connect` gave them."""
    _require_local(call)
    app, form, outcome = call.github.github_app, await call.request.post(), ""
    logins = sorted({login for repo in call.github.repositories for login in repo.collaborators})
    if app and form.get("login") in logins:
        outcome = "That code is not known, or was used already."
        with contextlib.suppress(ValueError):
            app.enter_code(str(form.get("code", "")).strip().upper(), str(form["login"]))
            outcome = "Connected. You can go back to the chat."
    return _page("device", "Connect an account", None, logins=logins, outcome=outcome)
