"""GitHub events that start, supersede or end a review. Events may be stale, so GitHub is read again."""

from activities.github.authors import acting_member, own_name
from activities.github.listener import GitHubEventContext, Listener
from activities.repositories.access import open_without_user_check
from activities.review import queue
from activities.review.commands import run_comment_command
from activities.review.threads import resolved_findings
from infra.db import reviews
from infra.github.pulls import get_pull
from models.github.content import Comment, ReviewComment
from models.github.events import Commented, PullChanged, ReviewCommented, ThreadResolved
from models.review.commands import dismissal_of, is_dismissal, parse_command
from models.review.tables import Trigger


async def _on_event(heard: GitHubEventContext) -> None:
    match heard.event:
        case PullChanged(pull=pull):
            await _changed(heard, pull.number)
        case Commented(comment=comment) if comment.is_on_pull:
            await _commented(heard, comment)
        case ReviewCommented(comment=line_comment):
            await _commented(heard, line_comment)
        case ThreadResolved(number=number):
            await _thread_resolved(heard, number)


async def _changed(heard: GitHubEventContext, number: int) -> None:
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    rules, pull = await reviews.rules(tx, repository.id), await reviews.lock_pull(tx, repository.id, number)
    if not (pull or rules.automatic):
        return
    found = await open_without_user_check(desk, repository)
    current = await get_pull(found.session, found.info.full_name, number)
    if pull:
        await queue.catch_up(desk, tx, pull, current)
    if rules.wants(current) and (senior := await acting_member(tx, repository)):
        pull = await queue.open_pull(tx, repository, current)
        await queue.enqueue(
            desk, tx, pull, current.head.sha, queue.ReviewRequest(heard.key, senior, Trigger.POLICY)
        )


async def _thread_resolved(heard: GitHubEventContext, number: int) -> None:
    if pull := await reviews.lock_pull(heard.tx, heard.repository.id, number):
        found = await open_without_user_check(heard.desk, heard.repository)
        await queue.close_resolved(
            heard.desk, heard.tx, pull, await resolved_findings(heard.desk, found, pull)
        )


async def _commented(heard: GitHubEventContext, comment: Comment | ReviewComment) -> None:
    if comment.user.is_bot:
        return
    if "@" in comment.body and (
        order := parse_command(comment.body, await own_name(heard.tx, heard.repository))
    ):
        await run_comment_command(heard, comment, order)
    elif isinstance(comment, ReviewComment) and comment.in_reply_to_id and is_dismissal(comment.body):
        pull = await reviews.lock_pull(heard.tx, heard.repository.id, comment.number)
        findings = await reviews.findings(heard.tx, pull.id) if pull else []
        if any(finding.is_thread(comment.in_reply_to_id) for finding in findings):
            await run_comment_command(heard, comment, dismissal_of(comment.body))


LISTENER = Listener(
    [PullChanged, Commented, ReviewCommented, ThreadResolved], _on_event, reviews.watched, name="review"
)
