"""An approved issue is created once. Its hidden marker settles a write whose reply was lost."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field, StringConstraints

from activities.access.check import check_access
from activities.approvals.action import Action, Card, Done, Failed, NotYet, Verdict
from activities.approvals.cards import propose
from activities.desk import Desk
from activities.repositories.reach import access_repository, explain
from activities.tools.tool import ToolUse, tool
from infra.github.issues import create_issue, find_issue
from models.approvals import Approval
from models.effects import EffectKind, Intent, Rejected, Released, Succeeded
from models.frozen import Frozen
from models.github import Published
from models.markdown import code, link, literal, quote

_CLOCK_SKEW = timedelta(minutes=10)


class NewIssue(Frozen):
    repo: str = Field(description="owner/name")
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
    body: str = Field("", max_length=12_000, description="Markdown")


@tool
async def propose_issue(use: ToolUse, issue: NewIssue) -> str:
    """Shows the person a GitHub issue to approve or reject. It is created only if they approve."""
    run = use.run
    reach = await access_repository(use.desk, run.actor, issue.repo)
    issue = issue.model_copy(update={"repo": reach.repository.full_name})
    async with use.desk.db.transaction() as tx:
        await propose(
            use.desk, tx, use.key, run.actor, OPEN_ISSUE, issue, subject_id=run.id, reply_to=run.reply_to
        )
    return "The person now sees the proposal with Approve and Reject. The issue does not exist yet."


def _describe(issue: NewIssue) -> Card:
    details = f"Repository: {code(issue.repo)}\nTitle: {literal(issue.title)}"
    return Card("Open this issue?", f"{details}\n\n{quote(issue.body)}" if issue.body.strip() else details)


async def _open(desk: Desk, approval: Approval, issue: NewIssue) -> Verdict:
    reach = await access_repository(desk, approval.actor, issue.repo)
    name, marker = reach.info.full_name, f"<!-- repodesk:{approval.id.hex} -->"
    outcome = await desk.ledger.perform(
        Intent(
            f"approval:{approval.id}", EffectKind.GITHUB_ISSUE, Published, approval.workspace_id, approval.id
        ),
        lambda: create_issue(reach.session, name, issue.title, f"{issue.body}\n\n{marker}"),
        admit=lambda tx, _: check_access(tx, approval.actor),
        find=lambda: find_issue(reach.session, name, marker, approval.created_at - _CLOCK_SKEW),
    )
    match outcome:
        case Succeeded(created):
            return Done(f"Opened {link(f'{name}#{created.number}', created.url)}: {literal(issue.title)}")
        case Rejected(cause):
            return Failed(f"The issue was not opened: {explain(cause)}.")
        case Released(cause, retry_after):
            return NotYet(f"The issue was not opened: {explain(cause)}.", retry_after=retry_after)
    return NotYet(
        f"GitHub did not confirm the issue, and I cannot find it in {code(name)}. "
        "I will not send it again, in case it still appears.",
        uncertain=True,
    )


OPEN_ISSUE = Action("open_issue", NewIssue, _describe, _open)
