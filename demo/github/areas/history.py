"""Commits from real git, their check runs and statuses, pushes, and releases."""

from datetime import UTC, datetime

from aiohttp import web

from demo.github.ci import Status
from demo.github.diffs import changed_files
from demo.github.repository import Repository
from demo.github.results import Release
from demo.github.routing import REPO, Call, Routes
from demo.github.wire import ApiError, Json, stamp

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LOG = ("log", "-z", "--format=%H%n%P%n%an%n%ct%n%B")

routes = Routes()


def resolve(call: Call, ref: str, status: int = 422) -> str:
    if not call.repo.branches:
        raise ApiError(409, "Git Repository is empty.")
    if sha := call.repo.git.resolve(ref):
        return sha
    raise ApiError(status, f"No commit found for SHA: {ref}")


def _commit(repo: Repository, entry: str) -> Json:
    sha, parents, name, seconds, message = entry.split("\n", 4)
    signature = {"name": name, "date": stamp(datetime.fromtimestamp(int(seconds), UTC))}
    user = repo.github.users.get(name.lower())
    return {
        "sha": sha,
        "html_url": f"{repo.html_url}/commit/{sha}",
        "commit": {"message": message.strip(), "author": signature, "committer": signature},
        "author": {} if name in repo.empty_authors else user.json() if user else None,
        "parents": [{"sha": parent} for parent in parents.split()],
    }


@routes("GET", REPO + "/commits", needs="contents:read")
def list_commits(call: Call) -> web.Response:
    start = resolve(call, call.query("sha", call.repo.default_branch), 404)
    limits = [f"--{name}={stamp(moment)}" for name in ("since", "until") if (moment := call.time(name))]
    paths = [f":(literal){path}"] if (path := call.query("path")) else []
    entries = call.repo.git.run(*LOG, *limits, start, "--", *paths).split("\0")[:-1]
    return call.page(entries, lambda entry: _commit(call.repo, entry))


@routes("GET", REPO + "/commits/{ref:.+}/check-runs", needs="checks:read")
def list_check_runs(call: Call) -> web.Response:
    sha = resolve(call, call.request.match_info["ref"])
    latest = {run.name: run for run in call.repo.check_runs if run.head_sha == sha}
    return call.page(
        sorted(latest.values(), key=lambda run: -run.id), lambda run: run.json(), key="check_runs"
    )


@routes("GET", REPO + "/commits/{ref:.+}/status", needs="statuses:read")
def get_combined_status(call: Call) -> web.Response:
    """Its state is "pending" for a commit that has no status at all."""
    sha = resolve(call, call.request.match_info["ref"], 404)
    statuses = call.repo.ci.statuses_of(sha)
    states = {status.state for status in statuses}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return call.page(statuses, Status.json, key="statuses", state=state, sha=sha)


@routes("GET", REPO + "/commits/{ref:.+}", needs="contents:read")
def get_commit(call: Call) -> web.Response:
    git, sha = call.repo.git, resolve(call, call.request.match_info["ref"])
    files = changed_files(git, git.resolve(f"{sha}^") or EMPTY_TREE, sha)
    commit = _commit(call.repo, git.run(*LOG, "-1", sha).removesuffix("\0"))
    return call.reply(commit | {"files": [file.json() for file in files[:300]]})


@routes("GET", REPO + "/releases", needs="contents:read")
def list_releases(call: Call) -> web.Response:
    sees_drafts = call.grant.may(call.repo, "contents:write")
    return call.page([r for r in reversed(call.repo.releases) if r.published_at or sees_drafts], Release.json)


@routes("GET", REPO + "/compare/{base}...{head}", needs="contents:read")
def compare_commits(call: Call) -> web.Response:
    git, where = call.repo.git, call.request.match_info
    base, head = resolve(call, where["base"], 404), resolve(call, where["head"], 404)
    fork_point = git.run("merge-base", base, head)
    ahead, behind = map(int, git.run("rev-list", "--left-right", "--count", f"{head}...{base}").split())
    commit = _commit(call.repo, git.run(*LOG, "-1", fork_point).removesuffix("\0"))
    return call.reply({"merge_base_commit": commit, "ahead_by": ahead, "behind_by": behind})


@routes("GET", REPO + "/activity", needs="contents:read")
def list_activity(call: Call) -> web.Response:
    ref = call.query("ref").removeprefix("refs/heads/")
    found = [each for each in call.repo.activity if not ref or each["ref"] == f"refs/heads/{ref}"]
    return call.page(sorted(found, key=lambda each: (each["timestamp"], each["id"]), reverse=True), dict)
