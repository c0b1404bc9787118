"""Commands in a pull request's comments. A stranger's gets no answer, and costs nothing."""

import contextlib
from dataclasses import dataclass

from activities.coding.fixes import start_fix
from activities.github.authors import acknowledge, acting_member, may_write, member_has
from activities.github.formatting import place_of
from activities.github.listener import GitHubEventContext
from activities.repositories.access import open_without_user_check
from activities.repositories.errors import Unavailable
from activities.repositories.identities import member_behind
from activities.review import queue, texts
from activities.review.findings import propose_rule
from activities.review.prompts import prompt
from activities.review.threads import resolved_findings
from infra.db import reviews
from infra.github.pulls import get_pull
from models.access import Actor
from models.failures import Problem
from models.github.content import Comment, PullRequest, ReviewComment
from models.github.types import Account, Permission
from models.review.commands import ReviewCommand, Verb
from models.review.escaping import inert
from models.review.findings import FindingState
from models.review.tables import Finding, ReviewedPull, ReviewState, Trigger
from models.text.shorten import cut

_LONGEST_WORDS = 4000
_MOST_FIXED = 20
_SHORTEST_REASON = 4  # words
_NEED_WRITE = {Verb.FIX, Verb.DISMISS, Verb.CANCEL}
_CONNECT = "I do not know this GitHub account yet. Send me `/github connect` in Telegram, then ask again."


@dataclass(frozen=True)
class _CommentCommand:
    heard: GitHubEventContext
    comment: Comment | ReviewComment
    order: ReviewCommand
    asking: queue.ReviewRequest
    pull: ReviewedPull
    current: PullRequest

    async def findings(self) -> list[Finding]:
        """The findings that the command names, or else the one in whose thread it was written."""
        every = await reviews.findings(self.heard.tx, self.pull.id)
        if self.order.numbers:
            return [finding for finding in every if finding.number in self.order.numbers]
        return [finding for finding in every if finding.is_thread(self.asking.thread_id)]

    @property
    def place(self) -> str:
        return place_of(self.comment) if isinstance(self.comment, ReviewComment) else ""


async def run_comment_command(
    heard: GitHubEventContext, comment: Comment | ReviewComment, order: ReviewCommand
) -> None:
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    actor, refusal = await _authorize(heard, comment.user, order.verb)
    if actor is None:
        return
    found = await open_without_user_check(desk, repository)
    current = await get_pull(found.session, found.info.full_name, comment.number)
    pull = await queue.open_pull(tx, repository, current)
    await queue.catch_up(desk, tx, pull, current)
    await queue.close_resolved(desk, tx, pull, await resolved_findings(desk, found, pull))
    thread_id = (comment.in_reply_to_id or comment.id) if isinstance(comment, ReviewComment) else None
    asking = queue.ReviewRequest(heard.key, actor, Trigger.COMMENT, comment.user, thread_id)
    if answer := refusal or await _HANDLERS[order.verb](
        _CommentCommand(heard, comment, order, asking, pull, current)
    ):
        await queue.reply(desk, tx, pull, asking, answer)
    if not refusal:
        acknowledge(heard, comment)


async def _authorize(heard: GitHubEventContext, account: Account, verb: Verb) -> tuple[Actor | None, str]:
    """The member who acts for the account, if any, and the reason if they are refused."""
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    member = None if repository.is_shared else await member_behind(tx, repository, account)
    if member is None:  # a shared token knows no identities, so GitHub's permission decides
        senior = await acting_member(tx, repository) if await may_write(desk, repository, account) else None
        return senior, "" if repository.is_shared else _CONNECT
    if not await member_has(heard, member, Permission.READ):
        return None, ""
    if verb in _NEED_WRITE and not await member_has(heard, member, Permission.WRITE):
        return member, f"`{verb}` needs write permission on this repository."
    return member, ""


async def _review(given: _CommentCommand) -> str:
    if not given.pull.is_open:
        return "This pull request is closed, so I will not review it."
    await queue.enqueue(given.heard.desk, given.heard.tx, given.pull, given.current.head.sha, given.asking)
    return ""


async def _status(given: _CommentCommand) -> str:
    tx, pull = given.heard.tx, given.pull
    last = next(reversed(await reviews.of_pull(tx, pull.id)), None)
    is_behind = last and last.head != given.current.head.sha
    behind = f" The head has since moved to {given.current.head.sha[:7]}." if is_behind else ""
    return texts.status(pull, last, await reviews.findings(tx, pull.id)) + behind


async def _cancel(given: _CommentCommand) -> str:
    desk, tx, pull = given.heard.desk, given.heard.tx, given.pull
    running = [review for review in await reviews.of_pull(tx, pull.id) if review.state.can_stop]
    for review in running:
        await queue.end(desk, tx, pull, review, ReviewState.CANCELLED)
    return texts.status(pull, running[-1], ()) if running else "No review is running."


async def _dismiss(given: _CommentCommand) -> str:
    if not (findings := await given.findings()):
        return "Say `dismiss` in a finding's thread, or with its number."
    await queue.dismiss(given.heard.desk, given.heard.tx, given.pull, findings)
    heard, reason = given.heard, given.order.reason
    if len(reason.split()) >= _SHORTEST_REASON:
        with contextlib.suppress(Problem):  # the dismissal stands even if there is no room for an instruction
            await propose_rule(
                heard.desk, heard.tx, heard.key, given.asking.actor, heard.repository, findings[0], reason
            )
    return ""


async def _explain(given: _CommentCommand) -> str:
    words = cut(given.order.words, _LONGEST_WORDS) or "Explain this."
    question = "\n\n".join(
        filter(None, [words, given.place, *map(texts.finding_for_codex, await given.findings())])
    )
    await queue.reply(given.heard.desk, given.heard.tx, given.pull, given.asking, None, question)
    return ""


async def _fix(given: _CommentCommand) -> str:
    heard, words = given.heard, cut(given.order.words, _LONGEST_WORDS)
    in_thread = given.asking.thread_id is not None
    findings = await given.findings()
    if given.order.numbers and not findings:
        return "There is no finding with that number."
    if not (findings or in_thread):
        findings = [
            f for f in await reviews.findings(heard.tx, given.pull.id) if f.state is FindingState.OPEN
        ]
    findings = sorted(findings, key=lambda finding: finding.fault.urgency)[:_MOST_FIXED]
    if not given.pull.is_open:
        return "This pull request is closed, so I will not change it."
    if why := _cannot_push(given):
        own_thread = all(finding.is_thread(given.asking.thread_id) for finding in findings)
        return texts.suggestions(why, findings, in_thread=own_thread)
    if not (findings or words or in_thread):
        return "There is no open finding to fix. Say after `fix` what I should change."
    described = "\n\n".join(map(texts.finding_for_codex, findings)) or "None."
    request = prompt("fix", words=words or "Fix this.", place=given.place, findings=described)
    try:
        await start_fix(
            heard.desk, heard.tx, heard.key, given.asking.actor, heard.repository, given.current, request
        )
    except Unavailable:
        raise
    except Problem as problem:
        return inert(str(problem))
    return ""


def _cannot_push(given: _CommentCommand) -> str:
    if given.current.is_from_fork:
        return "I do not push to a fork."
    if given.heard.repository.is_shared:
        return "I push a fix only through the GitHub App, whose token for it is not the reviewer's."
    return ""


_HANDLERS = {
    Verb.REVIEW: _review,
    Verb.STATUS: _status,
    Verb.CANCEL: _cancel,
    Verb.DISMISS: _dismiss,
    Verb.EXPLAIN: _explain,
    Verb.FIX: _fix,
}
