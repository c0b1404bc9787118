"""GitHub actions that need approval: new issues and comments. A hidden marker settles a lost reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import Field, StringConstraints

from activities.approvals.action import Action, Card, Done, Failed, NotYet, Verdict
from activities.approvals.cards import propose
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository, check_repository
from activities.repositories.errors import Unavailable, explain, problem_of
from activities.tools.tool import ToolUse, tool
from infra.db import effects
from infra.github.comments import create_comment, find_comment
from infra.github.issues import create_issue, find_issue, get_issue
from models.approvals import Approval
from models.effects import EffectKind, EffectState, Intent, Rejected, Released, Succeeded
from models.failures import CallFailed, Problem
from models.frozen import Frozen
from models.github.types import TITLE_LIMIT, Published, Scope, marker
from models.text.markdown import code, link, literal, quote

P = TypeVar("P", bound=Frozen)

_LONGEST_BODY = 12_000  # what a person can be expected to read before approving
_SHOWN = "The person now sees the proposal with Approve and Reject."


class NewIssue(Frozen):
    repo: str = Field(description="owner/name")
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=TITLE_LIMIT)] = (
        Field(description="one line")
    )
    body: str = Field("", max_length=_LONGEST_BODY, description="Markdown")


class NewComment(Frozen):
    repo: str = Field(description="owner/name")
    number: int = Field(gt=0, lt=2**31, description="of the issue or pull request")
    body: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_LONGEST_BODY)] = (
        Field(description="Markdown")
    )


class ProposedComment(NewComment):
    title: str  # from GitHub, so that the person sees where the comment would go


@dataclass(frozen=True)
class _Write:
    noun: str
    verb: str
    kind: EffectKind
    scope: Scope
    create: Callable[[RepositoryAccess], Awaitable[Published]]
    find: Callable[[RepositoryAccess], Awaitable[Published | None]]
    announce: Callable[[Published], str]


@tool
async def propose_issue(use: ToolUse, issue: NewIssue) -> str:
    """Shows the person a GitHub issue to approve or reject. It is created only if they approve."""
    access = await access_repository(use.desk, use.run.actor, issue.repo, scope=Scope.METADATA)
    await _propose(use, OPEN_ISSUE, issue.model_copy(update={"repo": access.repository.full_name}))
    return f"{_SHOWN} The issue does not exist yet."


@tool
async def propose_comment(use: ToolUse, comment: NewComment) -> str:
    """Shows the person a comment for an issue or pull request. It is posted only if they approve."""
    access = await access_repository(use.desk, use.run.actor, comment.repo)
    try:
        issue = await get_issue(access.session, access.info.full_name, comment.number)
    except CallFailed as failure:
        raise problem_of(failure, f"#{comment.number} cannot be read") from None
    repo = access.repository.full_name
    await _propose(
        use,
        POST_COMMENT,
        ProposedComment(repo=repo, number=issue.number, body=comment.body, title=issue.title),
    )
    return f"{_SHOWN} The comment is not posted yet."


async def _propose(use: ToolUse, action: Action[P], payload: P) -> None:
    run = use.run
    async with use.desk.db.transaction() as tx:
        await propose(
            use.desk, tx, use.key, run.actor, action, payload, subject_id=run.id, reply_to=run.reply_to
        )


def _describe_issue(issue: NewIssue) -> Card:
    details = f"Repository: {code(issue.repo)}\nTitle: {literal(issue.title)}"
    return Card("Open this issue?", f"{details}\n\n{quote(issue.body)}" if issue.body.strip() else details)


def _describe_comment(comment: ProposedComment) -> Card:
    where = f"On {code(f'{comment.repo}#{comment.number}')}: {literal(comment.title)}"
    return Card("Post this comment?", f"{where}\n\n{quote(comment.body)}")


async def _open_issue(desk: Desk, approval: Approval, issue: NewIssue) -> Verdict:
    mark = marker(approval.id)
    write = _Write(
        "issue",
        "opened",
        EffectKind.GITHUB_ISSUE,
        Scope.WRITE_ISSUES,
        lambda at: create_issue(at.session, at.info.full_name, issue.title, f"{issue.body}\n\n{mark}"),
        lambda at: find_issue(at.session, at.info.full_name, mark, approval.created_at),
        lambda made: f"Opened {link(f'{issue.repo}#{made.number}', made.url)}: {literal(issue.title)}",
    )
    return await _publish(desk, approval, issue.repo, write)


async def _post_comment(desk: Desk, approval: Approval, comment: ProposedComment) -> Verdict:
    mark, number = marker(approval.id), comment.number
    write = _Write(
        "comment",
        "posted",
        EffectKind.GITHUB_COMMENT,
        Scope.COMMENT,
        lambda at: create_comment(at.session, at.info.full_name, number, f"{comment.body}\n\n{mark}"),
        lambda at: find_comment(at.session, at.info.full_name, number, mark, approval.created_at),
        lambda made: f"Commented on {link(f'{comment.repo}#{number}', made.url)}.",
    )
    return await _publish(desk, approval, comment.repo, write)


async def _publish(desk: Desk, approval: Approval, repo: str, write: _Write) -> Verdict:
    intent = Intent(f"approval:{approval.id}", write.kind, Published, approval.workspace_id, approval.id)
    not_done = f"The {write.noun} was not {write.verb}"
    try:
        access = await access_repository(desk, approval.actor, repo, scope=write.scope)
    except Problem as problem:
        return await _without_access(desk, intent, f"{not_done}. {literal(str(problem))}", problem, write)
    outcome = await desk.ledger.perform(
        intent,
        lambda: write.create(access),
        admit=lambda tx, _: check_repository(tx, approval.actor, access.repository.id),
        find=lambda: write.find(access),
    )
    match outcome:
        case Succeeded(made):
            return Done(write.announce(made))
        case Rejected(cause):
            return Failed(f"{not_done}: {explain(cause)}.")
        case Released(cause, retry_after):
            return NotYet(f"{not_done}: {explain(cause)}.", retry_after=retry_after)
    return _unconfirmed(write, f"I cannot find it in {code(repo)}")


async def _without_access(
    desk: Desk, intent: Intent[Published], text: str, problem: Problem, write: _Write
) -> Verdict:
    """The verdict when the repository cannot be accessed.

    It checks the ledger first, since an earlier attempt may already have made the write.
    """
    async with desk.db.transaction() as tx:
        states = {effect.state for effect in await effects.by_keys(tx, [intent.key])}
        made = await desk.ledger.recall(tx, Published, [intent.key])
    if made:
        return Done(write.announce(made[0]))
    if states & {EffectState.RESERVED, EffectState.UNKNOWN}:
        return _unconfirmed(write, "I cannot look for it now")
    return NotYet(text, retry_after=problem.retry_after) if isinstance(problem, Unavailable) else Failed(text)


def _unconfirmed(write: _Write, search: str) -> NotYet:
    text = f"GitHub did not confirm the {write.noun}, and {search}."
    return NotYet(f"{text} I will not send it again, in case it still appears.", uncertain=True)


OPEN_ISSUE = Action("open_issue", NewIssue, _describe_issue, _open_issue)
POST_COMMENT = Action("post_comment", ProposedComment, _describe_comment, _post_comment)
