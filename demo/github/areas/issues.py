"""Issues and conversation comments. As on GitHub, the list of issues includes pull requests."""

from collections.abc import Sequence
from typing import TypeVar

from aiohttp import web

from demo.github.issue import Comment, Issue
from demo.github.routing import NUMBER, REPO, Call, Routes
from demo.github.wire import ApiError, invalid, not_found

T = TypeVar("T", bound=Issue | Comment)

READ = "issues:read|pull_requests:read"
WRITE = "issues:write|pull_requests:write"
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")

routes = Routes()


def in_order(call: Call, items: Sequence[T], direction: str, *, since: bool = True) -> list[T]:
    sort = call.query("sort", "created", allowed=("created", "updated"))
    earliest = call.time("since") if since else None
    return sorted(
        (item for item in items if earliest is None or item.updated_at >= earliest),
        key=lambda item: (item.created_at if sort == "created" else item.updated_at, item.id),
        reverse=call.query("direction", direction, allowed=("asc", "desc")) == "desc",
    )


def in_state(call: Call, issue: Issue) -> bool:
    return call.query("state", "open", allowed=("open", "closed", "all")) in (issue.state, "all")


def react(call: Call, comment: Comment) -> web.Response:
    if (content := call.body.get("content")) not in REACTIONS:
        raise invalid("content", "content is not a reaction")
    if is_new := (call.login, content) not in comment.reactions:
        comment.reactions.append((call.login, content))
    return call.reply({"content": content, "user": call.grant.user.json()}, 201 if is_new else 200)


def area_of(call: Call, issue: Issue) -> str:
    return "issues" if issue in call.repo.issues else "pull_requests"


def _comment(call: Call) -> Comment:
    for issue in call.repo.numbered:
        for comment in issue.comments:
            if comment.id == call.number():
                call.require(f"{area_of(call, issue)}:write")
                return comment
    raise not_found()


@routes("POST", REPO + "/issues", needs="issues:write")
def create_issue(call: Call) -> web.Response:
    if not call.repo.has_issues:
        raise ApiError(410, "Issues has been disabled in this repository.")
    title, body = call.text("title", limit=256), call.text("body", required=False)
    issue = call.repo.open_issue(title, body, by=call.login, labels=call.body.get("labels", ()))
    return call.reply(issue.issue_json(), 201)


@routes("GET", REPO + "/issues", needs="issues:read")
def list_issues(call: Call) -> web.Response:
    labels = set(filter(None, call.query("labels").lower().split(",")))
    assignee = call.github.users.get(call.query("assignee").lower())
    if call.query("assignee") and not assignee:
        raise invalid("assignee", "assignee is invalid")
    issues = [
        issue
        for issue in call.repo.numbered
        if in_state(call, issue)
        and labels <= {name.lower() for name in issue.labels}
        and (not assignee or assignee in issue.assignees)
    ]
    return call.page(in_order(call, issues, "desc"), lambda issue: issue.issue_json())


@routes("GET", REPO + "/issues/events", needs=READ)
def list_issue_events(call: Call) -> web.Response:
    events = [(event, issue) for issue in call.repo.numbered for event in issue.history]
    events.sort(key=lambda pair: -pair[0]["id"])
    return call.page(events, lambda pair: pair[0] | {"issue": pair[1].issue_json()})


@routes("GET", f"{REPO}/issues/{NUMBER}", needs=READ)
def get_issue(call: Call) -> web.Response:
    issue = call.repo.issue(call.number())
    call.require(f"{area_of(call, issue)}:read")
    return call.reply(issue.issue_json())


@routes("POST", f"{REPO}/issues/{NUMBER}/comments", needs=WRITE)
def create_comment(call: Call) -> web.Response:
    issue = call.repo.issue(call.number())
    call.require(f"{area_of(call, issue)}:write")
    return call.reply(issue.comment(call.text("body"), by=call.login).json(), 201)


@routes("GET", f"{REPO}/issues/{NUMBER}/comments", needs=READ)
def list_comments(call: Call) -> web.Response:
    return call.page(in_order(call, call.repo.issue(call.number()).comments, "asc"), Comment.json)


@routes("GET", REPO + "/issues/comments", needs=READ)
def list_repository_comments(call: Call) -> web.Response:
    comments = [comment for issue in call.repo.numbered for comment in issue.comments]
    return call.page(in_order(call, comments, "asc"), Comment.json)


@routes("PATCH", f"{REPO}/issues/comments/{NUMBER}", needs=WRITE)
def update_comment(call: Call) -> web.Response:
    comment = _comment(call)
    comment.edit(call.text("body"))
    return call.reply(comment.json())


@routes("POST", f"{REPO}/issues/comments/{NUMBER}/reactions", needs=WRITE)
def add_reaction(call: Call) -> web.Response:
    return react(call, _comment(call))
