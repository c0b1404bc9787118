"""A pull request's queue of reviews and replies. The caller has locked its row; the workflow is woken."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from activities.automations.subscriptions import tell_subscribers
from activities.desk import Desk
from activities.review import texts
from infra.db import reviews
from infra.db.database import Tx
from models.access import Actor
from models.automations.tables import Topic
from models.github.content import PullRequest
from models.github.types import Account
from models.jobs import JobKind, Queue
from models.repositories import Repository
from models.review.findings import FindingState
from models.review.tables import (
    Finding,
    PullReview,
    ReviewedPull,
    ReviewReply,
    ReviewState,
    ReviewWorkItem,
    Trigger,
)
from models.rows import columns_of, now
from models.telegram.types import Button, Keyboard
from models.text.shorten import paragraphs

WORKFLOW = JobKind.REVIEW
EXPLAIN, FIX, DISMISS = "finding_explain", "finding_fix", "finding_dismiss"


@dataclass(frozen=True)
class ReviewRequest:
    """Who asked for a review or a reply, and where the answer goes."""

    key: str
    actor: Actor
    trigger: Trigger
    asker: Account | None = None
    thread_id: int | None = None

    @classmethod
    def behind(cls, errand: ReviewWorkItem, purpose: str) -> Self:
        return cls(f"{errand.id}:{purpose}", errand.actor, errand.trigger, errand.asker, errand.thread_id)

    def columns(self, pull: ReviewedPull) -> dict[str, Any]:
        own = {"trigger": self.trigger, "asker": self.asker, "thread_id": self.thread_id}
        return {"key": f"{pull.id}:{self.key}", "pull_id": pull.id, **own, **columns_of(self.actor)}


async def open_pull(tx: Tx, repository: Repository, current: PullRequest) -> ReviewedPull:
    await tx.insert_new(
        ReviewedPull(
            workspace_id=repository.workspace_id,
            repository_id=repository.id,
            number=current.number,
            url=current.html_url,
        )
    )
    pull = await reviews.lock_pull(tx, repository.id, current.number)
    assert pull
    pull.url, pull.is_open = current.html_url, current.state == "open"
    return pull


async def catch_up(desk: Desk, tx: Tx, pull: ReviewedPull, current: PullRequest) -> None:
    """Ends reviews of an old head or a closed pull request. An old head's is replaced by a new one."""
    pull.is_open = current.state == "open"
    for review in await reviews.of_pull(tx, pull.id):
        if review.state.can_stop and not pull.is_open:
            await end(desk, tx, pull, review, ReviewState.CANCELLED)
        elif review.state.can_stop and review.head != current.head.sha:
            await end(desk, tx, pull, review, ReviewState.SUPERSEDED)
            rules = await reviews.rules(tx, pull.repository_id)
            if review.trigger is not Trigger.POLICY or rules.wants(current):
                await enqueue(desk, tx, pull, current.head.sha, ReviewRequest.behind(review, "next"))


async def enqueue(desk: Desk, tx: Tx, pull: ReviewedPull, head: str, asking: ReviewRequest) -> bool:
    """Queues a review. False if this head is under review, or a policy asks again for a reviewed one."""
    last = next(reversed(await reviews.of_pull(tx, pull.id)), None)
    same = last if last and last.head == head and last.state is not ReviewState.SUPERSEDED else None
    if same and (same.ended_at is None or asking.trigger is Trigger.POLICY):
        return False
    await tx.insert_new(PullReview(head=head, **asking.columns(pull)))
    await wake(desk, tx, pull)
    return True


async def end(
    desk: Desk, tx: Tx, pull: ReviewedPull, review: PullReview, state: ReviewState, notice: str = ""
) -> None:
    """Takes the review from whichever attempt holds it, and tells whoever is waiting for it."""
    review.state, review.notice, review.ended_at = state, notice, now()
    review.holder, review.judgement = None, None
    await desk.ledger.forget(tx, review.id)
    await tx.notify(review.id)
    is_news = state is ReviewState.FAILED or (
        state is ReviewState.CANCELLED and pull.summary and pull.is_open
    )
    if is_news and review.coverage is None:  # with its findings stored, the summary has had its turn
        pull.revision += 1
    if state is not ReviewState.SUPERSEDED:
        await _announce(desk, tx, pull, review)
    await wake(desk, tx, pull)


async def reply(
    desk: Desk, tx: Tx, pull: ReviewedPull, asking: ReviewRequest, text: str | None, question: str = ""
) -> None:
    """Queues a reply on the pull request. With no `text`, the model first answers `question`."""
    await tx.insert_new(ReviewReply(text=text, question=question, **asking.columns(pull)))
    await wake(desk, tx, pull)


async def dismiss(desk: Desk, tx: Tx, pull: ReviewedPull, findings: Sequence[Finding]) -> None:
    for finding in findings:
        finding.state = FindingState.DISMISSED
    pull.revision += 1
    await wake(desk, tx, pull)


async def close_resolved(desk: Desk, tx: Tx, pull: ReviewedPull, resolved: Collection[UUID]) -> None:
    """Dismisses the open findings whose review threads were resolved."""
    findings = await reviews.findings(tx, pull.id) if resolved else []
    if closing := [f for f in findings if f.id in resolved and f.state is FindingState.OPEN]:
        await dismiss(desk, tx, pull, closing)


async def wake(desk: Desk, tx: Tx, pull: ReviewedPull) -> None:
    await desk.jobs.start(tx, WORKFLOW, pull.id, pull.workspace_id, queue=Queue.CODING)


def finding_buttons(findings: Sequence[Finding]) -> Keyboard:
    actions = {"Explain": EXPLAIN, "Fix": FIX, "Dismiss": DISMISS}
    return tuple(
        tuple(
            Button(label=f"{label} {f.number}", data=f"{name}:{f.id.hex}") for label, name in actions.items()
        )
        for f in findings
    )


async def _announce(desk: Desk, tx: Tx, pull: ReviewedPull, review: PullReview) -> None:
    findings = await reviews.findings(tx, pull.id)
    note = texts.chat_note(pull, review, findings)
    shown = texts.worth_showing(review, findings)
    lines, keyboard = [texts.finding_line(pull, finding) for finding in shown], finding_buttons(shown)
    if review.trigger is Trigger.CHAT:
        text = paragraphs(note, "\n".join(lines))
        await desk.outbox.post(
            tx, f"review:{review.id}", review.actor, text, keyboard=keyboard, subject_id=review.id
        )
    if review.state is ReviewState.FAILED or (review.coverage and review.coverage.reviewed):
        line = " ".join([*note.splitlines(), *lines])
        await tell_subscribers(desk, tx, pull.repository_id, Topic.REVIEWS, line, keyboard=keyboard)
    # Editing the summary notifies nobody, so someone who asked and got no review is sent a reply.
    if review.trigger is Trigger.COMMENT and review.state is not ReviewState.CANCELLED and not review.posted:
        await reply(
            desk, tx, pull, ReviewRequest.behind(review, "outcome"), texts.status(pull, review, findings)
        )
