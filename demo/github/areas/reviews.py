"""Reviews and inline comments."""

from aiohttp import web

from demo.github.areas.issues import in_order, react
from demo.github.areas.pulls import PULL, pull_of
from demo.github.pull import Review, ReviewComment
from demo.github.routing import REPO, Call, Routes
from demo.github.wire import ApiError, not_found

COMMENT = r"/comments/{comment:\d+}"
STATES = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}

routes = Routes()


def _comments(call: Call) -> list[ReviewComment]:
    return [comment for pull in call.repo.pulls for comment in pull.review_comments]


def _comment(call: Call) -> ReviewComment:
    for comment in _comments(call):
        if comment.id == call.number("comment"):
            return comment
    raise not_found()


@routes("POST", PULL + "/reviews", needs="pull_requests:write")
def create_review(call: Call) -> web.Response:
    pull, comments = pull_of(call), call.body.get("comments", [])
    state = STATES.get(call.body.get("event", ""), "PENDING")
    body = call.text("body", required=state in ("COMMENTED", "CHANGES_REQUESTED") and not comments)
    if state in ("APPROVED", "CHANGES_REQUESTED") and pull.user is call.grant.user:
        raise ApiError(422, "Unprocessable Entity", "Can not review your own pull request")
    commit_id = call.body.get("commit_id", pull.head_sha)
    if call.repo.git.resolve(commit_id) != commit_id or not call.repo.git.is_ancestor(
        commit_id, pull.head_sha
    ):
        raise ApiError(422, "Unprocessable Entity", "The commitOID is not part of the pull request")
    return call.reply(pull.review(body, state, comments=comments, by=call.login, commit_id=commit_id).json())


@routes("GET", PULL + "/reviews", needs="pull_requests:read")
def list_reviews(call: Call) -> web.Response:
    return call.page(pull_of(call).reviews, Review.json)


@routes("GET", PULL + "/comments", needs="pull_requests:read")
def list_review_comments(call: Call) -> web.Response:
    return call.page(in_order(call, pull_of(call).review_comments, "asc"), ReviewComment.json)


@routes("GET", REPO + "/pulls/comments", needs="pull_requests:read")
def list_repository_review_comments(call: Call) -> web.Response:
    return call.page(in_order(call, _comments(call), "asc"), ReviewComment.json)


@routes("GET", f"{REPO}/pulls{COMMENT}", needs="pull_requests:read")
def get_review_comment(call: Call) -> web.Response:
    return call.reply(_comment(call).json())


@routes("POST", f"{PULL}{COMMENT}/replies", needs="pull_requests:write")
def reply_to_review_comment(call: Call) -> web.Response:
    comment = _comment(call)
    if comment.issue is not pull_of(call):
        raise not_found()
    if comment.in_reply_to:
        raise ApiError(422, "Replies to replies are not supported")
    return call.reply(comment.reply(call.text("body"), by=call.login).json(), 201)


@routes("PATCH", f"{REPO}/pulls{COMMENT}", needs="pull_requests:write")
def update_review_comment(call: Call) -> web.Response:
    comment = _comment(call)
    comment.edit(call.text("body"))
    return call.reply(comment.json())


@routes("POST", f"{REPO}/pulls{COMMENT}/reactions", needs="pull_requests:write")
def add_review_reaction(call: Call) -> web.Response:
    return react(call, _comment(call))
