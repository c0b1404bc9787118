"""Pull requests: their files and diffs, their reviewers, and merging them."""

from aiohttp import web

from demo.github.areas.issues import in_order, in_state
from demo.github.diffs import FileChange, diff_text
from demo.github.pull import Pull
from demo.github.routing import NUMBER, REPO, Call, Routes
from demo.github.wire import ApiError, invalid, not_found

PULL = f"{REPO}/pulls/{NUMBER}"
LISTED_FILES = 3_000
DIFF_FILES = 300

routes = Routes()


def pull_of(call: Call) -> Pull:
    if isinstance(pull := call.repo.issue(call.number()), Pull):
        return pull
    raise not_found()


@routes("POST", REPO + "/pulls", needs="pull_requests:write")
def create_pull(call: Call) -> web.Response:
    call.require("contents:read")
    repo, branches = call.repo, call.repo.branches
    title, body = call.text("title", limit=256), call.text("body", required=False)
    head, base = call.text("head").removeprefix(f"{repo.owner.login}:"), call.text("base")
    for field, branch in (("head", head), ("base", base)):
        if branch not in branches:
            raise invalid(field, f"{field} is invalid")
    if any((p.head_repo, p.head_ref, p.base_ref, p.state) == (repo, head, base, "open") for p in repo.pulls):
        raise invalid("head", f"A pull request already exists for {repo.owner.login}:{head}.")
    if repo.git.is_ancestor(branches[head], branches[base]):
        raise invalid("head", f"No commits between {base} and {head}")
    if (draft := bool(call.body.get("draft"))) and not repo.allows_drafts:
        raise invalid("draft", "Draft pull requests are not supported in this repository.")
    return call.reply(repo.open_pull(head, title, body, by=call.login, base=base, draft=draft).json(), 201)


@routes("GET", REPO + "/pulls", needs="pull_requests:read")
def list_pulls(call: Call) -> web.Response:
    # GitHub ignores a `head` that lacks its "owner:", and has no `since` here.
    owner, colon, branch = call.query("head").partition(":")
    pulls = [
        pull
        for pull in call.repo.pulls
        if in_state(call, pull)
        and (not colon or (pull.head_repo.owner.login.lower(), pull.head_ref) == (owner.lower(), branch))
    ]
    direction = "desc" if call.query("sort", "created") == "created" else "asc"
    return call.page(in_order(call, pulls, direction, since=False), Pull.json)


@routes("GET", PULL, needs="pull_requests:read")
def get_pull(call: Call) -> web.Response:
    pull = pull_of(call)
    if "diff" not in call.request.headers.get("Accept", ""):
        state = pull.mergeability.ask()
        merging = {"mergeable": None if state == "unknown" else state != "dirty", "mergeable_state": state}
        return call.reply(pull.json() | merging | {"merged": pull.merged_at is not None})
    call.require("contents:read")
    if len(pull.files()) > DIFF_FILES:
        raise ApiError(406, f"Sorry, the diff exceeded the maximum number of files ({DIFF_FILES}).")
    return web.Response(text=diff_text(call.repo.git, pull.merge_base(), pull.head_sha))


@routes("GET", PULL + "/files", needs="pull_requests:read")
def list_pull_files(call: Call) -> web.Response:
    return call.page(pull_of(call).files()[:LISTED_FILES], FileChange.json)


@routes("PATCH", PULL, needs="pull_requests:write")
def update_pull(call: Call) -> web.Response:
    pull = pull_of(call)
    if "title" in call.body:
        pull.title = call.text("title", limit=256)
    if "body" in call.body:
        pull.body = call.text("body", required=False)
    if call.body.get("state") == "closed" and pull.state == "open":
        pull.close(by=call.login)
    else:
        pull.announce("edited", call.login)
    return call.reply(pull.json())


@routes("POST", PULL + "/requested_reviewers", needs="pull_requests:write")
def request_reviewers(call: Call) -> web.Response:
    pull, logins, teams = pull_of(call), call.body.get("reviewers", []), call.body.get("team_reviewers", [])
    if pull.user is not call.grant.user:
        call.require_role("triage")
    if pull.user.login.lower() in map(str.lower, logins):
        raise ApiError(422, "Review cannot be requested from pull request author.")
    if any(call.repo.role_of(login) == "none" for login in logins) or not {*teams} <= {*call.github.teams}:
        raise ApiError(422, "Reviews may only be requested from collaborators.")
    for login in logins:
        if call.github.user(login) not in pull.requested_reviewers:
            pull.request_review(login, by=call.login)
    for slug in {*teams} - {*pull.requested_teams}:
        pull.request_team(slug, by=call.login)
    return call.reply(pull.json(), 201)


@routes("PUT", PULL + "/update-branch", needs="pull_requests:write")
def update_branch(call: Call) -> web.Response:
    pull = pull_of(call)
    if not call.grant.may(pull.head_repo, "contents:write"):
        raise ApiError(403, "user doesn't have permission to update head repository")
    if call.body.get("expected_head_sha", pull.head_sha) != pull.head_sha:
        raise ApiError(422, "expected head sha didn't match current head ref.")
    if pull.mergeability.state() == "dirty":
        raise ApiError(422, "merge conflict between base and head")
    if call.repo.git.is_ancestor(call.repo.branches[pull.base_ref], pull.head_sha):
        raise ApiError(422, "There are no new commits on the base branch.")
    pull.update_branch(by=call.login)
    return call.reply({"message": "Updating pull request branch.", "url": pull.html_url}, 202)


@routes("PUT", PULL + "/merge", needs="contents:write")
def merge_pull(call: Call) -> web.Response:
    pull, method = pull_of(call), call.body.get("merge_method", "merge")
    state = pull.mergeability.state()
    is_exempt = call.repo.role_of(call.login) == "admin" and not pull.mergeability.protection.binds_admins
    if call.body.get("sha", pull.head_sha) != pull.head_sha:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    if (
        pull.state != "open"
        or state in ("dirty", "draft")
        or (state in ("blocked", "behind") and not is_exempt)
    ):
        raise ApiError(405, "Pull Request is not mergeable")
    if method not in call.repo.merge_methods:
        raise ApiError(405, "That merge method is not allowed on this repository.")
    sha = pull.merge(by=call.login, method=method)
    return call.reply({"sha": sha, "merged": True, "message": "Pull Request successfully merged"})
