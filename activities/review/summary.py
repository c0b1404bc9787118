"""Updates a pull request's summary comment, and marks its fixed findings."""

import re
from dataclasses import replace

from activities.github.authors import own_name
from activities.review import texts
from activities.review.writes import ReviewWriter
from infra.db import reviews
from infra.github.reviews import list_review_comments
from models.effects import Outcome, Rejected, Succeeded, Unknown
from models.failures import NotSent
from models.github.types import GitHubCause, Published, marker
from models.review.findings import FindingState
from models.review.tables import Finding, ReviewedPull

_FINDING = re.compile(r"^<!-- repodesk:finding:([0-9a-f]{32}) -->$", re.MULTILINE)


async def summarize(writer: ReviewWriter) -> Outcome[Published]:
    db, pull_id = writer.desk.db, writer.errand.pull_id
    await _notice_deletions(writer)
    async with db.transaction() as tx:
        pull = await tx.get_one(ReviewedPull, pull_id)
        history, findings = await reviews.of_pull(tx, pull_id), await reviews.findings(tx, pull_id)
        name = await own_name(tx, writer.reach.repository)
    writer = replace(writer, revision=pull.revision)
    outcome = await _write(
        writer, pull, texts.summary(pull, history, findings, writer.reach.info.html_url, name)
    )
    # An edit can do no harm twice, so one that was lost is made again, under a new key.
    again = isinstance(outcome, Unknown) and pull.summary is not None
    marked = [finding for finding in findings if await _mark(writer, pull, finding)]
    async with db.transaction() as tx:
        if row := await tx.lock(ReviewedPull, pull_id):
            row.shown = max(row.shown, pull.revision)
            row.summary = outcome.value if isinstance(outcome, Succeeded) else row.summary
            row.revision, row.stumbles = (row.revision + 1, row.stumbles) if again else (row.revision, 0)
            for finding in marked:
                (await tx.get_one(Finding, finding.id)).marked_fixed = finding.state is FindingState.FIXED
    if again:
        raise NotSent(GitHubCause.NO_REPLY)
    return outcome


async def comments_by_finding(writer: ReviewWriter) -> dict[str, Published]:
    login = (await writer.reach.session.login()).lower()
    return {
        found[1]: comment.published
        async for comment in list_review_comments(*writer.where)
        if comment.user.login.lower() == login
        and not comment.in_reply_to_id
        and (found := _FINDING.search(comment.body))
    }


async def _notice_deletions(writer: ReviewWriter) -> None:
    """Dismisses the findings whose comments were deleted, which takes write access on GitHub."""
    db, pull_id = writer.desk.db, writer.errand.pull_id
    async with db.transaction() as tx:
        posted = {f.id: f.comment.number for f in await reviews.findings(tx, pull_id) if f.comment}
    present = {comment.id async for comment in list_review_comments(*writer.where)} if posted else set()
    if gone := [finding_id for finding_id, comment_id in posted.items() if comment_id not in present]:
        async with db.transaction() as tx:
            await tx.lock(ReviewedPull, pull_id)
            for finding_id in gone:
                finding = await tx.get_one(Finding, finding_id)
                finding.state, finding.comment = FindingState.DISMISSED, None


async def _write(writer: ReviewWriter, pull: ReviewedPull, text: str) -> Outcome[Published]:
    """Creates or edits the summary comment. A fixed marker finds one whose creation was not confirmed."""
    lasting = f"summary:{pull.id.hex}"
    name, body = f"{lasting}:{pull.revision}", f"{text}\n\n{marker(lasting)}"
    if comment := pull.summary or await writer.find_comment(lasting):
        edited = await writer.edit(f"{name}:edit", comment, body)
        if edited != Rejected(GitHubCause.NOT_FOUND):  # a summary that was deleted is written anew
            return edited
    return await writer.comment(name, body)


async def _mark(writer: ReviewWriter, pull: ReviewedPull, finding: Finding) -> bool:
    """Marks a finding's comment as fixed or open. Returns whether it was edited; if not, it is retried."""
    if finding.comment is None or finding.state is FindingState.DISMISSED:
        return False
    if finding.marked_fixed == (is_fixed := finding.state is FindingState.FIXED):
        return False
    text = texts.inline_comment(finding, fixed_in=pull.head if is_fixed else None)
    name = f"mark:{finding.id.hex}:{pull.revision}"
    return isinstance(await writer.edit(name, finding.comment, text, inline=True), Succeeded)
