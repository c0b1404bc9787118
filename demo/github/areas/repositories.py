"""The caller's account, repositories, branches and collaborators."""

from aiohttp import web

from demo.github.accounts import LEVELS
from demo.github.routing import REPO, Call, Routes
from demo.github.wire import ApiError, not_found

routes = Routes()


@routes("GET", "/user")
def get_user(call: Call) -> web.Response:
    if call.grant.installation:
        raise ApiError(403, "Resource not accessible by integration")
    return call.reply(call.grant.user.json())


@routes("GET", "/user/repos")
def list_own_repositories(call: Call) -> web.Response:
    own = [repo for repo in call.github.repositories if call.login in repo.collaborators]
    return call.page(list(filter(call.grant.sees, own)), lambda repo: repo.json_for(call.grant))


@routes("GET", REPO, needs="metadata:read")
def get_repository(call: Call) -> web.Response:
    return call.reply(call.repo.json_for(call.grant))


@routes("GET", REPO + "/branches", needs="contents:read")
def list_branches(call: Call) -> web.Response:
    return call.page(list(call.repo.branches.items()), lambda b: {"name": b[0], "commit": {"sha": b[1]}})


@routes("GET", REPO + "/branches/{branch:.+}", needs="contents:read")
def get_branch(call: Call) -> web.Response:
    name = call.request.match_info["branch"]
    if not (sha := call.repo.branches.get(name)):
        if new := call.repo.renamed_branches.get(name):
            moved = ApiError(301, "Moved Permanently")
            moved.headers["Location"] = f"{call.repo.api_url}/branches/{new}"
            raise moved
        raise ApiError(404, "Branch not found")
    return call.reply({"name": name, "commit": {"sha": sha}})


@routes("GET", REPO + "/collaborators/{login}/permission", needs="metadata:read")
def get_permission(call: Call) -> web.Response:
    if not call.grant.installation and LEVELS[call.repo.role_of(call.login)] < LEVELS["write"]:
        raise ApiError(403, "Must have push access to view collaborator permission.")
    if not (user := call.github.users.get(call.request.match_info["login"].lower())):
        raise not_found()
    role = call.repo.role_of(user.login)
    permission = ("none", "read", "write", "admin")[LEVELS[role]]
    return call.reply({"permission": permission, "role_name": role, "user": user.json()})
