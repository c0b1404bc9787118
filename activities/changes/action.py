"""Carries out an approved card. Each change is an effect of its own, and one that fails stops no other."""

from activities.approvals.action import Action, Done, Failed, NotYet, Verdict
from activities.changes import texts
from activities.changes.authorization import Writer, open_writer
from activities.changes.writes import ChangeWrite
from activities.desk import Desk
from activities.repositories.errors import RefusedByGitHub, Unavailable
from infra.db.database import Tx
from models.access import Denied
from models.approvals import Approval
from models.effects import Effect, EffectKind, Intent, Outcome, Released, Succeeded, Unknown
from models.failures import CallFailed, NotSent, Problem, Refused
from models.github.changes import Change, ChangeCause, ChangeKind, Changes, Made
from models.github.types import GitHubCause, marker


async def _carry_out(desk: Desk, approval: Approval, changes: Changes) -> Verdict:
    writer = await _writer_or_refusal(desk, approval, changes)
    outcomes: list[Outcome[Made]] = []
    for position, change in enumerate(changes.items):
        kind = EffectKind.GITHUB_MERGE if change.kind is ChangeKind.MERGE else EffectKind.GITHUB_CHANGE
        intent = Intent(f"approval:{approval.id}:{position}", kind, Made, approval.workspace_id, approval.id)
        if isinstance(writer, CallFailed):
            outcomes.append(await _refuse(desk, intent, writer))
            continue
        earlier = [o for c, o in zip(changes.items, outcomes, strict=False) if c.number == change.number]
        obstacle = _obstacle(writer, approval, change, earlier)
        outcomes.append(await _make(writer, intent, change, obstacle))
    return _verdict(changes, outcomes)


async def _writer_or_refusal(desk: Desk, approval: Approval, changes: Changes) -> Writer | CallFailed:
    try:
        writer = await open_writer(desk, approval.actor, changes.repo)
    except (Denied, Problem) as obstacle:
        return _as_failure(obstacle, ChangeCause.NO_ACCESS)
    return writer if writer.login.lower() == changes.login.lower() else Refused(ChangeCause.OTHER_ACCOUNT)


def _obstacle(
    writer: Writer, approval: Approval, change: Change, earlier: list[Outcome[Made]]
) -> CallFailed | None:
    """Why the change must not be sent now, or None.

    `earlier` are the outcomes of the card's earlier changes to the same issue.
    """
    if approval.checks:  # Check again can come days later, and only looks
        return Refused(ChangeCause.NOT_SENT)
    if cause := writer.refusal(change):
        return Refused(cause)
    if waiting := next((outcome for outcome in earlier if isinstance(outcome, Released)), None):
        return NotSent(waiting.cause, waiting.retry_after)  # so that they are made in their order
    if change.kind is ChangeKind.MERGE and not all(isinstance(outcome, Succeeded) for outcome in earlier):
        return Refused(ChangeCause.EARLIER_FAILED)
    return None


async def _make(
    writer: Writer, intent: Intent[Made], change: Change, obstacle: CallFailed | None
) -> Outcome[Made]:
    write = ChangeWrite(writer.access, change, writer.login, "" if writer.own else marker(intent.subject_id))
    if obstacle:
        return await _refuse(writer.desk, intent, obstacle, write)
    try:
        session = await writer.session_for(change.kind)
    except Problem as problem:
        return await _refuse(writer.desk, intent, _as_failure(problem, GitHubCause.FORBIDDEN), write)
    return await writer.desk.ledger.perform(
        intent,
        lambda: write.make(session),
        admit=lambda tx, _: writer.admit(tx, change.kind),
        find=write.find,
    )


async def _refuse(
    desk: Desk, intent: Intent[Made], obstacle: CallFailed, write: ChangeWrite | None = None
) -> Outcome[Made]:
    """Refuses a change through the ledger, since an earlier attempt may already have made it."""

    async def admit(tx: Tx, effect: Effect) -> None:
        raise obstacle

    async def call() -> Made:
        raise obstacle

    return await desk.ledger.perform(intent, call, admit=admit, find=write.find if write else None)


def _as_failure(obstacle: Denied | Problem, cause: str) -> CallFailed:
    if isinstance(obstacle, Unavailable):
        return NotSent(GitHubCause.UNREACHABLE, obstacle.retry_after)
    if isinstance(obstacle, RefusedByGitHub):
        return Refused(obstacle.cause)
    return obstacle if isinstance(obstacle, Denied) else Refused(cause)


def _verdict(changes: Changes, outcomes: list[Outcome[Made]]) -> Verdict:
    text, details = texts.summary(changes, outcomes), texts.results(changes, outcomes)
    waits = [outcome.retry_after or 0 for outcome in outcomes if isinstance(outcome, Released)]
    is_uncertain = any(isinstance(outcome, Unknown) for outcome in outcomes)
    if waits or is_uncertain:
        return NotYet(
            text, uncertain=is_uncertain, retry_after=max(waits, default=0) or None, details=details
        )
    if all(isinstance(outcome, Succeeded) for outcome in outcomes):
        return Done(text, details=details)
    return Failed(text, details=details)


MAKE_CHANGES = Action("make_changes", Changes, texts.card, _carry_out)
