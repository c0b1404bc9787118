"""Publishes a review on GitHub, at most one for a head. What it cannot hold goes to the summary."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from activities.repositories.errors import explain
from activities.review import queue, texts
from activities.review.attempt import ReviewAttempt
from activities.review.authorization import access_for_review
from activities.review.summary import comments_by_finding, summarize
from activities.review.writes import ReviewWriter
from infra.db import reviews
from infra.db.database import Tx
from infra.github.pulls import get_pull, list_pull_files
from models.effects import Outcome, Rejected, Succeeded
from models.github.content import DraftComment
from models.github.types import GitHubCause, Published, Scope
from models.review.diff import FileDiff, parse_hunks
from models.review.findings import FindingState, Judgement, Place
from models.review.tables import Finding, PullReview, ReviewedPull, ReviewState


async def publish(sitting: ReviewAttempt[PullReview]) -> None:
    desk, setting = sitting.desk, sitting.setting
    reach = await access_for_review(desk, setting.repository, sitting.errand, Scope.WRITE_PULLS)
    writer = ReviewWriter(desk, reach, setting.pull.number, sitting.errand)
    if sitting.errand.state is ReviewState.JUDGED and not await _adopt_if_current(sitting, writer):
        return
    async with sitting.editing() as (tx, pull, review):
        own = [finding for finding in await reviews.findings(tx, pull.id) if finding.review_id == review.id]
    if review.posts and isinstance(posted := await _post(writer, review, own), Succeeded):
        found = await comments_by_finding(writer)
        async with sitting.editing() as (tx, pull, review):
            review.posted = posted.value
            for finding in await reviews.findings(tx, pull.id):
                finding.comment = finding.comment or found.get(finding.id.hex)
    shown = await summarize(writer)
    async with sitting.editing() as (tx, pull, review):
        if isinstance(shown, Succeeded):
            await queue.end(desk, tx, pull, review, ReviewState.PUBLISHED)
        else:
            why = explain(shown.cause) if isinstance(shown, Rejected) else "GitHub did not confirm it"
            await queue.end(desk, tx, pull, review, ReviewState.FAILED, f"Its summary was not posted: {why}.")


async def _adopt_if_current(sitting: ReviewAttempt[PullReview], writer: ReviewWriter) -> bool:
    """Stores the review's findings, unless the pull request has moved to another head.

    Lines are placed by GitHub's own diff. The head is read after the diff, to be sure that they belong
    together.
    """
    judgement = sitting.errand.judgement
    assert judgement
    wanted = {fault.place.path for fault in judgement.faults}
    listed = (
        [file async for file in list_pull_files(*writer.where) if file.filename in wanted] if wanted else []
    )
    diffs = {
        file.filename: FileDiff(file.filename, file.filename, parse_hunks(file.patch or ""))
        for file in listed
    }
    current = await get_pull(*writer.where)
    async with sitting.editing() as (tx, pull, review):
        await queue.catch_up(sitting.desk, tx, pull, current)
        if review.ended_at is None:
            await _adopt(tx, pull, review, judgement, diffs)
    return review.ended_at is None


async def _adopt(
    tx: Tx, pull: ReviewedPull, review: PullReview, judgement: Judgement, diffs: Mapping[str, FileDiff]
) -> None:
    """Stores the findings. From now on they count as reported, and a push no longer stops the review."""
    earlier = {finding.number: finding for finding in await reviews.findings(tx, pull.id)}
    for known in judgement.known:
        if (finding := earlier.get(known.number)) is None:
            continue
        finding.fault = known.fault
        if finding.state is not FindingState.DISMISSED:  # perhaps while the review ran
            finding.state = known.state
    head_has_one = any(
        other.posts and other.head == review.head for other in await reviews.of_pull(tx, pull.id)
    )
    review.posts = bool(judgement.faults) and not head_has_one
    room = (await reviews.rules(tx, pull.repository_id)).max_comments if review.posts else 0
    for number, fault in zip(count(pull.numbered + 1), judgement.faults):
        inline = room > 0 and _is_shown(fault.place, diffs)
        room -= inline
        ids: dict[str, Any] = {"workspace_id": pull.workspace_id, "pull_id": pull.id, "review_id": review.id}
        await tx.insert(Finding(number=number, fault=fault, inline=inline, **ids))
    pull.head, pull.seen, pull.description = review.head, judgement.seen, judgement.summary
    pull.revision, pull.numbered = pull.revision + 1, pull.numbered + len(judgement.faults)
    review.state, review.coverage, review.judgement = ReviewState.PUBLISHING, judgement.coverage, None


def _is_shown(place: Place, diffs: Mapping[str, FileDiff]) -> bool:
    return place.path in diffs and diffs[place.path].allows(place.side, place.start_line, place.end_line)


async def _post(writer: ReviewWriter, review: PullReview, findings: Sequence[Finding]) -> Outcome[Published]:
    name = f"review:{review.pull_id.hex}:{review.head}"
    inline = [_draft(finding) for finding in findings if finding.inline]
    outcome = await writer.review(name, review.head, texts.review_body(len(findings), len(inline)), inline)
    if inline and outcome == Rejected(GitHubCause.INVALID):  # GitHub does not say which comment it minds
        return await writer.review(f"{name}:bare", review.head, texts.review_body(len(findings), 0), ())
    return outcome


def _draft(finding: Finding) -> DraftComment:
    place = finding.fault.place
    is_range = place.end_line > place.start_line
    return DraftComment(
        path=place.path,
        body=texts.inline_comment(finding),
        line=place.end_line,
        side=place.side,
        start_line=place.start_line if is_range else None,
        start_side=place.side if is_range else None,
    )
