"""The review steps that call the model: reviewing a pull request, and answering a question about it."""

from dataclasses import replace

from activities.coding.guidance import guidance_for
from activities.coding.host import CodingHost
from activities.repositories.access import RepositoryAccess
from activities.review import queue, texts
from activities.review.attempt import E, ReviewAttempt
from activities.review.authorization import access_for_review
from activities.review.pipeline import EarlierReviews, examine
from activities.review.prompts import prompt
from activities.review.reviewer import PinnedChange, Reviewer
from activities.review.threads import resolved_findings
from infra.db import reviews, spending
from infra.github.pulls import get_pull
from infra.review.changes import changed_files, merge_base, read_lines
from infra.review.ocr import fetch_ocr
from infra.source.git import git
from infra.source.mirror import FetchFailed
from models.failures import Problem
from models.github.content import PullRequest
from models.github.types import Scope
from models.review.findings import Explanation
from models.review.tables import PullReview, ReviewReply, ReviewState, Trigger
from models.text.shorten import paragraphs

_MOST_CITATIONS = 10


async def judge(sitting: ReviewAttempt[PullReview]) -> None:
    desk, setting = sitting.desk, sitting.setting
    reach = await access_for_review(desk, setting.repository, sitting.errand, Scope.READ)
    current = await get_pull(reach.session, reach.info.full_name, setting.pull.number)
    resolved = await resolved_findings(desk, reach, setting.pull)
    async with sitting.editing() as (tx, pull, review):
        await queue.close_resolved(desk, tx, pull, resolved)
        await queue.catch_up(desk, tx, pull, current)
        if review.ended_at:
            return
        review.state, rules = ReviewState.RUNNING, await reviews.rules(tx, pull.repository_id)
        known = [finding.known for finding in await reviews.findings(tx, pull.id)]
    subject = await _pin(sitting, reach, current)
    ocr = await fetch_ocr(report=lambda _: None)
    earlier_head = await _if_kept(sitting, reach, pull.head) if known and pull.head else None
    async with sitting.reviewer() as reviewer:
        earlier = EarlierReviews(earlier_head, pull.description, pull.seen, known)
        judgement = await examine(await _guided(sitting, reviewer), ocr, subject, rules, earlier)
    async with sitting.editing() as (tx, _, review):
        judgement = judgement.with_fallback(await spending.fallback_models(tx, review.id))
        review.state, review.judgement, review.stumbles = ReviewState.JUDGED, judgement, 0


async def explain(sitting: ReviewAttempt[ReviewReply]) -> None:
    desk, setting = sitting.desk, sitting.setting
    reach = await access_for_review(desk, setting.repository, sitting.errand, Scope.READ)
    current = await get_pull(reach.session, reach.info.full_name, setting.pull.number)
    subject = await _pin(sitting, reach, current)
    async with sitting.reviewer() as reviewer:
        await reviewer.folder.reset((await reviewer.copy(subject)).change)
        question = prompt("explain", context=subject.context, question=sitting.errand.question)
        answer = await (await _guided(sitting, reviewer)).ask(question, Explanation)
    verified = []
    for citation in answer.citations[:_MOST_CITATIONS]:
        path = citation.path.removeprefix("/work/").removeprefix("./")
        lines = await read_lines(subject.source, subject.head, path)
        if 1 <= citation.start_line <= citation.end_line <= len(lines):
            verified.append(citation.model_copy(update={"path": path}))
    async with sitting.editing() as (tx, _, reply):
        reply.text = paragraphs(
            texts.explanation(answer.answer, verified, reach.info.html_url, subject.head),
            texts.fallback_used(await spending.fallback_models(tx, reply.id)),
        )
        reply.stumbles = 0


async def _pin(sitting: ReviewAttempt[E], reach: RepositoryAccess, current: PullRequest) -> PinnedChange:
    """Reads the history once, so that a damaged mirror is found and repaired before the review begins."""

    async def pin() -> PinnedChange:
        subject = await sitting.pin(reach, current)
        await git("rev-list", "--quiet", subject.base, subject.head, git_dir=subject.source)
        await changed_files(
            subject.source, await merge_base(subject.source, subject.base, subject.head), subject.head
        )
        return subject

    await sitting.desk.shared(CodingHost).require_room("no review can start")
    return await sitting.desk.mirrors.with_repair(reach.mirror_key, pin)


async def _guided(sitting: ReviewAttempt[E], reviewer: Reviewer) -> Reviewer:
    errand = sitting.errand
    async with sitting.desk.db.transaction() as tx:
        guidance = await guidance_for(tx, errand.actor, asked_in_person=errand.trigger is Trigger.CHAT)
    return replace(reviewer, guidance=guidance)


async def _if_kept(sitting: ReviewAttempt[PullReview], reach: RepositoryAccess, commit: str) -> str | None:
    """The commit, if it can still be fetched. After a force push GitHub may have dropped the old head."""
    try:
        await sitting.desk.mirrors.mirror(reach.mirror_key).require(reach.remote, commit)
    except FetchFailed:
        raise
    except Problem:
        return None
    return commit
