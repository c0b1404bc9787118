"""A finding's buttons in a chat: Explain, Fix and Dismiss. A dismissal's reason can become an instruction."""

from activities.access.audit import audit
from activities.coding.proposals import propose_on_pull
from activities.desk import Desk
from activities.github.authors import acting_member
from activities.instructions.proposals import Amendment, propose_amendment
from activities.repositories.access import access_repository
from activities.review import queue, texts
from activities.review.authorization import PullContext, pull_context
from activities.review.prompts import prompt
from activities.update_context import CallbackContext, MessageContext
from infra.db import deliveries, workspaces
from infra.db.database import Tx
from models.access import Actor
from models.failures import Problem
from models.github.types import Permission
from models.instructions.tables import InstructionScope
from models.repositories import Repository
from models.review.findings import FindingState
from models.review.tables import Finding, ReviewedPull
from models.text.markdown import literal
from models.text.shorten import cut, cut_line

_LONGEST_REASON = 1200


async def explain(tapped: CallbackContext) -> str:
    """The Explain button: shows the stored finding in full, with no model call."""
    finding, about = await _tapped_finding(tapped, Permission.READ)
    await tapped.reply(texts.finding_in_full(about.pull, finding))
    return ""


async def fix(tapped: CallbackContext) -> str:
    finding, about = await _tapped_finding(tapped, Permission.READ)  # the task checks who may write
    if finding.state is not FindingState.OPEN:
        return f"It has since been {finding.state}."
    words = f"Fix finding {finding.number}."
    request = prompt("fix", words=words, place="", findings=texts.finding_for_codex(finding))
    repo, number = about.repository.full_name, about.pull.number
    await propose_on_pull(tapped.desk, tapped.tx, tapped.key, tapped.actor, repo, number, request)
    return ""


async def dismiss(tapped: CallbackContext) -> str:
    seen, about = await _tapped_finding(tapped, Permission.WRITE)
    pull, finding = await tapped.tx.lock(ReviewedPull, about.pull.id), await tapped.tx.lock(Finding, seen.id)
    if not (pull and finding and finding.state is FindingState.OPEN):
        return f"It has already been {seen.state}."
    await queue.dismiss(tapped.desk, tapped.tx, pull, [finding])
    audit(tapped.tx, tapped.actor, "finding.dismissed", finding)
    news = f"{tapped.sender.name} dismissed finding {finding.number}: {finding.fault.title}"
    await tapped.desk.outbox.post(
        tapped.tx,
        f"finding:{finding.id}:dismissed",
        tapped.actor,
        f"{literal(news)}\n\nReply with the reason, and I will propose it as a rule for reviews.",
        subject_id=finding.id,
    )
    return "Dismissed."


async def take_reason(said: MessageContext) -> bool:
    """Takes a reply to a dismissal's notice as its reason, and proposes that as an instruction."""
    replied_to = said.message.replied_to
    if not (replied_to and said.addressed and said.argument) or said.message.forwarded:
        return False
    notice = await deliveries.by_message(said.tx, said.address.chat_id, replied_to.message_id)
    if not (notice and notice.subject_id and notice.key.startswith("finding:")):
        return False
    finding = await said.tx.get(Finding, notice.subject_id)
    if finding is None or finding.workspace_id != said.actor.workspace_id:
        return False
    repository = (await pull_context(said.tx, finding.pull_id)).repository
    try:
        if (
            await propose_rule(said.desk, said.tx, said.key, said.actor, repository, finding, said.words)
            != said.actor
        ):
            await said.reply("I have asked an admin to approve that as an instruction.")
    except Problem as problem:
        await said.reply(literal(str(problem)))
    return True


async def propose_rule(
    desk: Desk, tx: Tx, key: str, actor: Actor, repository: Repository, finding: Finding, reason: str
) -> Actor:
    """Returns where the card is shown: an admin decides, and none can see a member's private chat."""
    if actor.address.is_private and not await workspaces.administers(tx, actor.workspace_id, actor.user_id):
        actor = await acting_member(tx, repository) or actor
    fault = finding.fault
    text = (
        f"In reviews of {repository.full_name}, do not report findings like “{fault.title}” "
        f"({cut_line(fault.place.path, 200)}). The reason: {cut(reason, _LONGEST_REASON)}"
    )
    await propose_amendment(
        desk, tx, key, actor, Amendment(reach=InstructionScope.WORKSPACE, text=text), None
    )
    return actor


async def _tapped_finding(tapped: CallbackContext, needs: Permission) -> tuple[Finding, PullContext]:
    finding = await tapped.tx.get(Finding, tapped.row_id) if tapped.row_id else None
    if finding is None or finding.workspace_id != tapped.actor.workspace_id:
        raise Problem("This finding is no longer kept.")
    about = await pull_context(tapped.tx, finding.pull_id)
    await access_repository(tapped.desk, tapped.actor, about.repository.id, needs=needs)
    return finding, about
