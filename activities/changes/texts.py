"""The card of changes, its results, and the reasons for a refusal."""

from collections.abc import Sequence

from activities.approvals.action import Card
from activities.repositories.errors import explain
from models.access import AccessCause
from models.effects import Outcome, Rejected, Released, Succeeded
from models.github.changes import Change, ChangeCause, ChangeKind, ChangeRequest, Changes, Made, verdicts
from models.github.ci import Checks
from models.github.content import PullRequest, Review
from models.github.types import GitHubCause
from models.text.markdown import code, link, literal, quote
from models.text.shorten import counted, cut_line, paragraphs

_VERBS = {
    ChangeKind.LABEL: "label",
    ChangeKind.UNLABEL: "remove a label from",
    ChangeKind.ASSIGN: "assign",
    ChangeKind.UNASSIGN: "unassign",
    ChangeKind.MILESTONE: "set the milestone of",
    ChangeKind.TITLE: "rename",
    ChangeKind.CLOSE: "close",
    ChangeKind.REOPEN: "reopen",
    ChangeKind.REQUEST_REVIEW: "request a review of",
    ChangeKind.READY: "mark as ready",
    ChangeKind.RERUN: "re-run",
    ChangeKind.UPDATE_BRANCH: "update the branch of",
    ChangeKind.REVIEW: "comment in a review on",
    ChangeKind.REQUEST_CHANGES: "request changes on",
    ChangeKind.APPROVE: "approve",
    ChangeKind.MERGE: "merge",
}
_WHY: dict[str, str] = {
    ChangeCause.NEEDS_TRIAGE: "that needs triage access, and GitHub says you lack it",
    ChangeCause.NEEDS_WRITE: "that needs write access, and GitHub says you lack it",
    ChangeCause.NEEDS_ADMIN: "with a shared token, only an admin of the workspace can do that",
    ChangeCause.MERGING_OFF: (
        "approving and merging are off here. An admin can send /github merging OWNER/NAME on"
    ),
    ChangeCause.SHARED_APPROVAL: "nobody can approve with a shared token, which is another's name",
    ChangeCause.OWN_PULL: "GitHub lets nobody approve or send back their own pull request",
    ChangeCause.OTHER_ACCOUNT: "it would no longer carry the name that the card showed",
    ChangeCause.NO_ACCESS: "you can no longer change this repository",
    ChangeCause.HEAD_MOVED: "it was pushed to after this card was made. Ask again",
    ChangeCause.BASE_CHANGED: "its base branch was changed after this card was made. Ask again",
    ChangeCause.NOT_OPEN: "it is not open",
    ChangeCause.DRAFT: "it is a draft",
    ChangeCause.CONFLICTS: "it has conflicts with its base branch",
    ChangeCause.BEHIND: "its branch has to be updated first",
    ChangeCause.PROTECTED: "the branch's protection is not met, such as a required review or check",
    ChangeCause.NOW_FAILING: "a check has failed since this card was made",
    ChangeCause.NOW_SENT_BACK: "a reviewer has requested changes since this card was made",
    ChangeCause.MERGEABILITY_UNKNOWN: "GitHub has not worked out whether it can be merged",
    ChangeCause.STILL_RUNNING: "its run has not finished yet",
    ChangeCause.IGNORED: "GitHub ignored it, which it does for a person without access to the repository",
    ChangeCause.NOT_SENT: "it was never sent. Ask again if you still want it",
    ChangeCause.EARLIER_FAILED: "an earlier change to it on this card was not made",
    AccessCause.PAUSED: "the workspace is paused",
    AccessCause.NOT_A_MEMBER: "your access was withdrawn",
    AccessCause.GROUP_UNLINKED: "this group was unlinked",
}
_WHY_FOR_KIND: dict[tuple[str, ChangeKind | None], str] = {
    (GitHubCause.FORBIDDEN, ChangeKind.RERUN): (
        "GitHub refused. It needs the permission Actions (write), and a finished run under 30 days old"
    ),
    (
        GitHubCause.INVALID,
        ChangeKind.REQUEST_REVIEW,
    ): "GitHub takes only a collaborator who is not its author",
    (GitHubCause.INVALID, ChangeKind.UPDATE_BRANCH): "GitHub refused, because of a conflict or a new push",
    (GitHubCause.INVALID, ChangeKind.MERGE): "GitHub refused, because of a new push, a rule or a merge queue",
}
_METHODS = {"merge": "with a merge commit", "squash": "squashed", "rebase": "rebased"}
_NAMES_SHOWN = 5


def why(cause: str, kind: ChangeKind | None = None) -> str:
    return _WHY_FOR_KIND.get((cause, kind)) or _WHY.get(cause) or explain(cause)


def cannot(request: ChangeRequest) -> str:
    return f"Cannot {_VERBS[request.action]}" + (f" #{request.number}" if request.number else "")


def voided(change: Change, cause: ChangeCause) -> str:
    return f"Nothing was done. I cannot {_VERBS[change.kind]} #{change.number}: {why(cause)}."


def card(changes: Changes) -> Card:
    items = changes.items
    question = f"Make these {len(items)} changes?" if len(items) > 1 else "Make this change?"
    if len(items) == 1 and items[0].kind.needs_merging_on:
        question = f"{items[0].kind.capitalize()} this pull request?"
    lines = [paragraphs(_line(change, with_title=True), *_evidence(change)) for change in items]
    is_bound = any(change.kind.is_bound_to_head for change in items)
    return Card(question, paragraphs(_heading(changes), *lines, "A new push voids this." if is_bound else ""))


def results(changes: Changes, outcomes: Sequence[Outcome[Made]]) -> str:
    pairs = list(zip(changes.items, outcomes, strict=True))
    return paragraphs(
        _heading(changes), "\n".join(f"- {_result(*pair, linked=len(pairs) <= 8)}" for pair in pairs)
    )


def summary(changes: Changes, outcomes: Sequence[Outcome[Made]]) -> str:
    """The message after the card. It lists only what was not made."""
    pairs = list(zip(changes.items, outcomes, strict=True))
    if len(pairs) == 1:
        return _result(*pairs[0])
    unmade = [f"- {_result(*pair)}" for pair in pairs if not isinstance(pair[1], Succeeded)]
    count = f"Made {len(pairs) - len(unmade)} of {counted(len(pairs), 'change')} in {code(changes.repo)}."
    return paragraphs(count, "\n".join(unmade))


def checks(found: Checks) -> str:
    running = [run.name for run in found.runs if run.is_pending]
    passed = sum(run.conclusion in ("success", "neutral", "skipped") for run in found.runs)
    stopped = len(found.runs) - passed - len(running) - len(found.failed)
    parts = [
        f"{len(found.failed)} failing ({_names([run.name for run in found.failed])})" if found.failed else "",
        f"{len(running)} running ({_names(running)})" if running else "",
        f"{stopped} cancelled or held" if stopped else "",
        f"{passed} passed" if passed else "",
        f"I cannot see {' or '.join(found.hidden)}" if found.hidden else "",
    ]
    return ", ".join(filter(None, parts)) or "none"


def reviews(pull: PullRequest, submitted: Sequence[Review]) -> str:
    parts = [
        f"{review.state.replace('_', ' ')} by {review.user.login}"
        + (" on an earlier commit" * (review.commit_id != pull.head.sha))
        for review in verdicts(submitted)
    ]
    awaited = [
        *(person.login for person in pull.requested_reviewers),
        *(team.slug for team in pull.requested_teams),
    ]
    return ", ".join([*parts, *([f"awaits {_names(awaited)}"] if awaited else [])]) or "none"


def _heading(changes: Changes) -> str:
    whose = "the shared account, not yours" if changes.is_shared else "your account"
    return f"In {code(changes.repo)}, as {code(changes.login)} ({whose})."


def _line(change: Change, *, with_title: bool = False, linked: bool = True) -> str:
    name = f"#{change.number}" if change.number else cut_line(change.title) or "the run"
    subject = link(name, change.url) if linked else literal(name)
    if with_title and change.number:
        subject += f" “{literal(cut_line(change.title, 60))}”"
    return f"{_VERBS[change.kind].capitalize()} {subject}{_rest_of_line(change)}"


def _rest_of_line(change: Change) -> str:
    at = f" at {code(change.head[:7])}"
    match change.kind:
        case ChangeKind.MERGE:
            return f"{at} into {code(change.base)}, {_METHODS[change.value]}"
        case ChangeKind.RERUN:
            return f"{at}: {literal(change.value)}"
        case ChangeKind.CLOSE if change.value:
            return f" as {literal(change.value.replace('_', ' '))}"
        case ChangeKind.MILESTONE if not change.value:
            return ": none"
    return at if change.kind.is_bound_to_head else f": {code(change.value)}" if change.value else ""


def _evidence(change: Change) -> list[str]:
    state = f"Checks: {literal(change.checks)}\nReviews: {literal(change.reviews)}" if change.checks else ""
    return [state, quote(change.value) if change.kind.is_review and change.value else ""]


def _result(change: Change, outcome: Outcome[Made], *, linked: bool = True) -> str:
    line = _line(change, linked=linked)
    match outcome:
        case Succeeded(made):
            return f"✓ {line}: {'it already was' if made.already else 'done'}."
        case Rejected(cause) | Released(cause):
            return f"✗ {line}: not done, because {literal(why(cause, change.kind))}."
    return f"? {line}: GitHub did not confirm it. I will not send it again."


def _names(names: Sequence[str]) -> str:
    return ", ".join(cut_line(name, 40) for name in names[:_NAMES_SHOWN]) + (
        ", …" * (len(names) > _NAMES_SHOWN)
    )
