"""What happens on GitHub starts, overtakes or ends a review. Events are history: GitHub is read afresh."""

from activities.github.authors import own_name, stand_in_for
from activities.github.listener import Heard, Listener
from activities.repositories.reach import reach
from activities.review import docket
from activities.review.commands import obey
from infra.db import reviews
from infra.github.pulls import get_pull
from models.github_content import Comment, ReviewComment
from models.github_events import Commented, PullChanged, ReviewCommented
from models.review_commands import Order, Verb, is_dismissal, order_in
from models.reviews import Trigger


async def _hear(heard: Heard) -> None:
    match heard.event:
        case PullChanged(pull=pull):
            await _changed(heard, pull.number)
        case Commented(comment=comment) if comment.is_on_pull:
            await _commented(heard, comment)
        case ReviewCommented(comment=line_comment):
            await _commented(heard, line_comment)


async def _changed(heard: Heard, number: int) -> None:
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    rules, pull = await reviews.rules(tx, repository.id), await reviews.lock_pull(tx, repository.id, number)
    if not (pull or rules.automatic):
        return
    found = await reach(desk, repository)
    current = await get_pull(found.session, found.info.full_name, number)
    if pull:
        await docket.catch_up(desk, tx, pull, current)
    if rules.wants(current) and (senior := await stand_in_for(tx, repository)):
        pull = await docket.open_pull(tx, repository, current)
        await docket.enqueue(
            desk, tx, pull, current.head.sha, docket.Asking(heard.key, senior, Trigger.POLICY)
        )


async def _commented(heard: Heard, comment: Comment | ReviewComment) -> None:
    if comment.user.is_bot:
        return
    if "@" in comment.body and (order := order_in(comment.body, await own_name(heard.tx, heard.repository))):
        await obey(heard, comment, order)
    elif isinstance(comment, ReviewComment) and comment.in_reply_to_id and is_dismissal(comment.body):
        pull = await reviews.lock_pull(heard.tx, heard.repository.id, comment.number)
        findings = await reviews.findings(heard.tx, pull.id) if pull else []
        if any(finding.is_thread(comment.in_reply_to_id) for finding in findings):
            await obey(heard, comment, Order(Verb.DISMISS))


LISTENER = Listener([PullChanged, Commented, ReviewCommented], _hear, reviews.watched, name="review")
