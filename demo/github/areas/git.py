"""Git's smart HTTP, by `git http-backend`. Faults strike `git_fetch` and `git_push` once a command."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from aiohttp import web

from demo.github.accounts import Grant
from demo.github.gitstore import ENVIRONMENT
from demo.github.repository import Repository
from demo.github.routing import Call, Routes
from demo.github.wire import Json

GIT = "/{owner}/{name}.git"
REFUSE_WORKFLOWS = """#!/bin/sh
refuse() {
    echo "refusing to allow a token to create or update a workflow without 'workflows' permission"
    exit 1
}
while read old new ref; do
    git log --format= --name-only "$new" --not --all -- .github/workflows 2>/dev/null | grep -q . && refuse
    # A new branch is also refused if one of its workflow files is on no other branch.
    case $old in *[!0]*) continue;; esac
    for blob in $(git ls-tree -r "$new" .github/workflows | cut -f1 | cut -d' ' -f3); do
        git for-each-ref --format='%(objectname)' refs/heads | xargs -n1 git ls-tree -r | grep -q "$blob" ||
            refuse
    done
done
exit 0
"""

routes = Routes()


@routes("GET", GIT + "/info/refs")
async def git_refs(call: Call) -> web.Response:
    pushing = call.query("service") == "git-receive-pack"
    repo, _ = _admit(call, "contents:write" if pushing else "contents:read")
    if pushing:
        return await _backend(call, repo)
    return await _as_operation(call, "git_fetch", repo, None)


@routes("POST", GIT + "/git-upload-pack")
async def git_upload_pack(call: Call) -> web.Response:
    return await _backend(call, _admit(call, "contents:read")[0])


@routes("POST", GIT + "/git-receive-pack")
async def git_receive_pack(call: Call) -> web.Response:
    repo, grant = _admit(call, "contents:write")
    if await call.request.read() == b"0000":  # git's probe before a large push
        return await _backend(call, repo)
    return await _as_operation(call, "git_push", repo, grant)


@routes("POST", GIT + "/info/lfs/objects/batch")
async def lfs_batch(call: Call) -> web.Response:
    repo, _ = _admit(call, "contents:read")
    missing = {"error": {"code": 404, "message": "Object does not exist on the server"}}

    def locate(oid: str) -> Json:
        return (
            {"actions": {"download": {"href": f"{repo.clone_url}/lfs/{oid}"}}} if oid in repo.lfs else missing
        )

    objects = [each | locate(each["oid"]) for each in (await call.request.json())["objects"]]
    return web.json_response({"objects": objects}, content_type="application/vnd.git-lfs+json")


@routes("GET", GIT + "/lfs/{oid}")
def lfs_download(call: Call) -> web.Response:
    """Stands for a signed address on storage, which refuses any other authorization."""
    where = call.request.match_info
    repo = call.github.find_repository(f"{where['owner']}/{where['name']}")
    if "Authorization" in call.request.headers:
        return web.Response(status=400, text="Only one auth mechanism allowed")
    if repo is None or where["oid"] not in repo.lfs:
        return web.Response(status=404)
    return web.Response(body=repo.lfs[where["oid"]])


def _admit(call: Call, need: str) -> tuple[Repository, Grant | None]:
    where = call.request.match_info
    repo = call.github.find_repository(f"{where['owner']}/{where['name']}")
    if "Authorization" not in call.request.headers and repo and not repo.private and need == "contents:read":
        return repo, None
    # GitHub's git endpoint takes a token only as a Basic password, never as a bearer.
    if not (grant := call.github.grant_of(call.basic_auth[1])):
        challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
        raise web.HTTPUnauthorized(text="Invalid username or token.", headers=challenge)
    if repo is None or not grant.sees(repo):
        raise web.HTTPNotFound(text="Repository not found.")
    if not grant.may(repo, need) or (repo.archived and need == "contents:write"):
        raise web.HTTPForbidden(text="Write access to repository not granted.")
    return repo, grant


async def _as_operation(call: Call, operation: str, repo: Repository, pusher: Grant | None) -> web.Response:
    async def carry_out() -> web.Response:
        call.operation = operation
        return await (_push(call, repo, pusher) if pusher else _backend(call, repo))

    reply = await call.github.serve(operation, call.request, {"repository": repo.full_name}, carry_out)
    assert isinstance(reply, web.Response)
    return reply


async def _push(call: Call, repo: Repository, pusher: Grant) -> web.Response:
    before = repo.branches
    reply = await _backend(call, repo, {} if pusher.may(repo, "workflows:write") else _guard_workflows(call))
    after = repo.branches
    for branch in sorted(before | after):
        if before.get(branch) != after.get(branch):
            repo.pushed(branch, before.get(branch), after.get(branch), pusher.user.login)
    return reply


def _guard_workflows(call: Call) -> dict[str, str]:
    hook = Path(call.github.folder.name, "pre-receive")
    if not hook.exists():
        hook.write_text(REFUSE_WORKFLOWS)
        hook.chmod(0o755)
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(hook.parent),
    }


async def _backend(call: Call, repo: Repository, extra: Mapping[str, str] = {}) -> web.Response:
    request, body = call.request, await call.request.read()
    environment = {
        "GIT_PROJECT_ROOT": str(repo.git.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": "/" + request.path.rpartition(".git/")[2],
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.content_type,
        "CONTENT_LENGTH": str(len(body)),
    }
    pipe = asyncio.subprocess.PIPE
    backend = await asyncio.create_subprocess_exec(
        "git",
        "http-backend",
        env={**ENVIRONMENT, **environment, **extra},
        stdin=pipe if body else asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    )
    # With nothing to read it may have ended already, and uvloop raises at any write to a closed pipe.
    head, _, content = (await backend.communicate(body or None))[0].partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
