"""Labels, assignees, milestones and edits. As on GitHub, some that are not allowed are silently ignored."""

from aiohttp import web

from demo.github.areas.issues import READ, WRITE, area_of
from demo.github.issue import Issue, milestone_json
from demo.github.pull import Pull
from demo.github.routing import NUMBER, REPO, Call, Routes
from demo.github.wire import ApiError, invalid, not_found

ISSUE = f"{REPO}/issues/{NUMBER}"

routes = Routes()


def _issue(call: Call) -> Issue:
    issue = call.repo.issue(call.number())
    call.require(f"{area_of(call, issue)}:write")
    return issue


def _labels(call: Call) -> list[str]:
    return list(
        dict.fromkeys([*call.repo.labels, *(n for issue in call.repo.numbered for n in issue.labels)])
    )


def _is_assignable(call: Call, login: str) -> bool:
    return login.lower() in map(str.lower, call.repo.collaborators)


@routes("GET", REPO + "/labels", needs=READ)
def list_labels(call: Call) -> web.Response:
    return call.page(_labels(call), lambda name: {"name": name})


@routes("GET", REPO + "/milestones", needs=READ)
def list_milestones(call: Call) -> web.Response:
    return call.page(call.repo.milestones, lambda title: milestone_json(call.repo, title))


@routes("POST", ISSUE + "/labels", needs=WRITE)
def add_labels(call: Call) -> web.Response:
    """A label that does not exist is created."""
    issue, known = _issue(call), {name.lower(): name for name in _labels(call)}
    call.require_role("triage")
    for name in (known.get(name.lower(), name) for name in call.body["labels"]):
        if name not in issue.labels:
            issue.label(name, by=call.login)
    return call.reply(issue.issue_json()["labels"])


@routes("DELETE", ISSUE + "/labels/{label:.+}", needs=WRITE)
def remove_label(call: Call) -> web.Response:
    issue, name = _issue(call), call.request.match_info["label"]
    call.require_role("triage")
    if name not in issue.labels:
        raise ApiError(404, "Label does not exist")
    issue.labels.remove(name)
    issue.announce("unlabeled", call.login, label={"name": name})
    return call.reply(issue.issue_json()["labels"])


@routes("POST", ISSUE + "/assignees", needs=WRITE)
def add_assignees(call: Call) -> web.Response:
    issue = _issue(call)
    for login in call.body["assignees"] if call.grant.has_role(call.repo, "triage") else ():
        if _is_assignable(call, login) and call.github.user(login) not in issue.assignees:
            issue.assign(login, by=call.login)
    return call.reply(issue.issue_json(), 201)


@routes("DELETE", ISSUE + "/assignees", needs=WRITE)
def remove_assignees(call: Call) -> web.Response:
    issue, logins = _issue(call), [login.lower() for login in call.body["assignees"]]
    if call.grant.has_role(call.repo, "triage"):
        issue.assignees = [user for user in issue.assignees if user.login.lower() not in logins]
        issue.announce("unassigned", call.login)
    return call.reply(issue.issue_json())


@routes("PATCH", ISSUE, needs=WRITE)
def update_issue(call: Call) -> web.Response:
    issue, body, repo = _issue(call), call.body, call.repo
    if issue.user is not call.grant.user:
        call.require_role("write" if "title" in body else "triage")
    if "title" in body:
        issue.title = call.text("title", limit=256)
    if "milestone" in body and call.grant.has_role(repo, "triage"):
        if body["milestone"] and not 0 < body["milestone"] <= len(repo.milestones):
            raise invalid("milestone", "milestone is invalid")
        issue.milestone = repo.milestones[body["milestone"] - 1] if body["milestone"] else None
    if body.get("state", issue.state) == issue.state:
        issue.announce("edited", call.login)
    elif isinstance(issue, Pull) and issue.merged_at:
        raise invalid("state", "state cannot be changed. The pull request has been merged.")
    elif body["state"] == "open":
        issue.reopen(by=call.login)
    else:
        originals = [other for other in repo.issues if other.id == body.get("duplicate_issue_id")]
        if "duplicate_issue_id" in body and not originals:
            raise not_found()
        issue.state_reason, issue.duplicate_of = body.get("state_reason"), next(iter(originals), None)
        issue.close(by=call.login)
    return call.reply(issue.issue_json())
