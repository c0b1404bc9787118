"""A review's texts. A review that did not finish is never worded as one that found nothing."""

from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from activities.coding.texts import why_paused
from infra.codex.session import CodexCause
from infra.sandbox.jobs import Limit
from infra.source.git import Cause
from models.access import AccessCause
from models.effects import EffectCause
from models.failures import CallFailed, Problem
from models.github.types import marker
from models.providers.budgets import BudgetCause
from models.providers.completions import ModelCause
from models.review.escaping import inert, inert_code, suggested
from models.review.findings import Citation, Coverage, Fault, FindingState, Severity
from models.review.tables import Finding, PullReview, ReviewedPull, ReviewState
from models.text.markdown import block, link, literal
from models.text.shorten import cut, paragraphs

_ROOM_FOR_FINDINGS = 40_000  # of GitHub's 65,536 characters
_ROOM_FOR_PATHS = 12_000
_FINDINGS_IN_CHAT = 5
_MARKS = {Severity.CRITICAL: "🔴", Severity.HIGH: "🟠", Severity.MEDIUM: "🟡", Severity.LOW: "⚪"}
_WAITING = {
    ReviewState.QUEUED: "is waiting to start",
    ReviewState.RUNNING: "is running",
    ReviewState.JUDGED: "is being published",
    ReviewState.PUBLISHING: "is being published",
    ReviewState.SUPERSEDED: "was overtaken by a push",
    ReviewState.CANCELLED: "was cancelled",
}


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def inline_comment(finding: Finding, fixed_in: str | None = None) -> str:
    fault = finding.fault
    if fixed_in:
        said = [f"✅ **Fixed in {fixed_in[:7]}:** {inert(fault.title)}", inert(fault.failure)]
    else:
        said = [_heading(finding), inert(fault.failure), _suggestion(fault, "suggestion")]
    return paragraphs(*said, marker(f"finding:{finding.id.hex}"))


def review_body(findings: int, inline: int) -> str:
    said = f"This review has {counted(findings, 'new finding')}."
    rest = f"{findings - inline} of them" if inline else "the details"
    return f"{said} The summary comment has {rest}." if findings > inline else said


def summary(
    pull: ReviewedPull, history: Sequence[PullReview], findings: Sequence[Finding], site: str, name: str
) -> str:
    told = [review for review in history if review.coverage or review.ended_at]
    last = next((review for review in reversed(told) if review.state is not ReviewState.SUPERSEDED), None)
    judged = next((review for review in reversed(history) if review.coverage), None)
    said = ["## Review"]
    if last and last.state in {ReviewState.FAILED, ReviewState.CANCELLED} and last is not judged:
        said.append(f"⚠️ {status(pull, last, ())} Write `@{name} review` to try again.")
    if judged and judged.coverage:
        said += [inert(pull.description), *_findings(findings, site, judged)]
        if erased := pull.numbered - len(findings):
            said.append(f"Not listed: {counted(erased, 'earlier finding')} that I no longer keep.")
        said += [f"### Covered at {judged.head[:7]}", coverage(judged.coverage), _left_out(judged.coverage)]
    commands = "`review`, `explain`, `fix`, `dismiss`, `status` or `cancel`"
    return paragraphs(
        *said, f"<sub>Written by a model, and no approval. Write `@{name}` and {commands}.</sub>"
    )


def coverage(covered: Coverage) -> str:
    parts = f", in {covered.parts} parts" * (covered.parts > 1)
    dropped = {
        "whose quoted code is not in the file": covered.misquoted,
        "that a second pass refuted": covered.refuted,
    }
    said = [
        f"Reviewed {counted(len(covered.reviewed), 'file')}{parts}.",
        f"Nothing was new in {counted(covered.unchanged, 'file')} reviewed before." * bool(covered.unchanged),
        *(f"Dropped {counted(number, 'finding')} {why}." for why, number in dropped.items() if number),
        fallback_used(covered.fallback_models),
    ]
    return " ".join(filter(None, said))


def fallback_used(models: Sequence[str]) -> str:
    names = ", ".join(map(inert_code, models))
    return names and f"The usual model was unavailable, so I used the fallback, {names}."


def status(pull: ReviewedPull, review: PullReview | None, findings: Sequence[Finding]) -> str:
    if review is None:
        return "This pull request has not been reviewed."
    which = f"The review of {review.head[:7]}"
    if review.state is ReviewState.FAILED:
        return f"{which} **did not finish**. {review.notice}"
    if review.state is not ReviewState.PUBLISHED:
        return f"{which} {_WAITING[review.state]}."
    details = f" See the {link('summary', pull.summary.url)}." if pull.summary else ""
    used = fallback_used(review.coverage.fallback_models if review.coverage else ())
    return f"{which} is done: {_tally(review, findings)}.{details} {used}".rstrip()


def chat_note(pull: ReviewedPull, review: PullReview, findings: Sequence[Finding]) -> str:
    name = f"{'/'.join(pull.url.split('/')[-4:-2])}#{pull.number}"
    return f"{link(name, pull.url)}: {status(pull, review, findings)}"


def worth_showing(review: PullReview, findings: Sequence[Finding]) -> list[Finding]:
    """The open findings that a chat is shown: the worst first, and of equals the new ones."""
    still_open = [
        f for f in findings if f.state is FindingState.OPEN and review.state is ReviewState.PUBLISHED
    ]
    still_open.sort(key=lambda f: (f.fault.severity.rank, f.review_id != review.id, f.number))
    return still_open[:_FINDINGS_IN_CHAT]


def finding_line(pull: ReviewedPull, finding: Finding) -> str:
    fault = finding.fault
    place = link(cut(fault.place.label, 120), finding.comment.url if finding.comment else pull.url)
    heading = f"{_MARKS[fault.severity]} **{finding.number}. {fault.severity.title()}:**"
    return f"{heading} {literal(fault.title)} ({place})"


def finding_in_full(pull: ReviewedPull, finding: Finding) -> str:
    fault = finding.fault
    return paragraphs(
        finding_line(pull, finding),
        literal(fault.failure),
        block(cut(fault.place.quote, 1500)),
        f"Suggested instead:\n{block(fault.suggestion)}" if fault.suggestion else "",
        "" if finding.state is FindingState.OPEN else f"It has since been {finding.state}.",
    )


def finding_for_codex(finding: Finding) -> str:
    fault = finding.fault
    heading = f"Finding {finding.number}, at {fault.place.label}: {fault.title}"
    return f"{heading}\n{fault.failure}\n{block(fault.place.quote)}"


def explanation(answer: str, citations: Sequence[Citation], site: str, head: str) -> str:
    sources = "\n".join(f"- {_lines_link(site, head, c.path, c.start_line, c.end_line)}" for c in citations)
    return paragraphs(
        inert(answer), f"Sources:\n{sources}" if sources else "This cites no code that I could verify."
    )


def suggestions(why: str, findings: Sequence[Finding], *, in_thread: bool) -> str:
    """In a finding's own thread, GitHub can commit the suggestion with one click."""
    offers = [
        paragraphs(f"{_heading(finding)} ({inert_code(finding.fault.place.label)})", offer)
        for finding in findings
        if (offer := _suggestion(finding.fault, "suggestion" if in_thread else ""))
    ]
    if not offers:
        return f"{why} I have no suggestion for the open findings either."
    return paragraphs(f"{why} Here is what I suggest instead.", *_within(offers, _ROOM_FOR_FINDINGS))


def _tally(review: PullReview, findings: Sequence[Finding]) -> str:
    new = sum(finding.review_id == review.id for finding in findings)
    still_open = sum(finding.state is FindingState.OPEN for finding in findings)
    covered = review.coverage or Coverage()
    found = counted(new, "new finding") if covered.reviewed else "nothing new to review"
    left_out = f", {counted(len(covered.left_out), 'file')} left out" * bool(covered.left_out)
    return f"{found}, {still_open} open{left_out}"


def _findings(findings: Sequence[Finding], site: str, judged: PullReview) -> list[str]:
    still_open = sorted((f for f in findings if f.state is FindingState.OPEN), key=lambda f: f.fault.urgency)
    fixed = [str(finding.number) for finding in findings if finding.state is FindingState.FIXED]
    entries = _within([_entry(finding, site, judged.head) for finding in still_open], _ROOM_FOR_FINDINGS)
    saw_any = judged.coverage and (judged.coverage.reviewed or judged.coverage.unchanged)
    nothing = "No open findings in what was covered." if saw_any else "Nothing here was reviewed."
    return [
        "### Open findings",
        *(entries or [nothing]),
        f"Fixed: finding {', '.join(fixed[-200:])}." * bool(fixed),
    ]


def _entry(finding: Finding, site: str, head: str) -> str:
    """A finding that has no comment of its own is given in full."""
    place = finding.fault.place
    if place.side == "LEFT":
        where = f"{inert_code(place.label)}, removed"
    else:
        where = _lines_link(site, head, place.path, place.start_line, place.end_line)
    if finding.comment:
        return f"{_heading(finding)} ({where}, {link('comment', finding.comment.url)})"
    return paragraphs(
        f"{_heading(finding)} ({where})", inert(finding.fault.failure), _suggestion(finding.fault, "")
    )


def _left_out(covered: Coverage) -> str:
    lines = []
    for why, files in groupby(sorted(covered.left_out, key=lambda file: file.why), key=lambda file: file.why):
        paths = _within([inert_code(file.path) for file in files], _ROOM_FOR_PATHS // 4)
        lines.append(f"- {why}: {', '.join(paths)}")
    return "\n".join(["Left out:", *lines]) if lines else ""


def _within(items: Sequence[str], room: int) -> list[str]:
    for index, item in enumerate(items):
        if (room := room - len(item) - 2) < 0:
            return [*items[:index], f"and {len(items) - index} more, which the admin API lists"]
    return list(items)


def _heading(finding: Finding) -> str:
    return f"**Finding {finding.number}, {finding.fault.severity}:** {inert(finding.fault.title)}"


def _suggestion(fault: Fault, language: str) -> str:
    return suggested(fault.suggestion, language) if fault.suggestion else ""


def _lines_link(site: str, head: str, path: str, start: int, end: int) -> str:
    label, anchor = (f"{start}-{end}", f"L{start}-L{end}") if end > start else (f"{start}", f"L{start}")
    return f"[{inert_code(f'{path}:{label}')}]({site}/blob/{head}/{quote(path)}#{anchor})"


OUR_FAULT = "It kept failing, because of a fault on my side or because its worker kept stopping."
_NOTICES: dict[str, str] = {
    EffectCause.INTERRUPTED: "It was interrupted after the model was called, and I never pay twice unasked.",
    Limit.TIME: "Codex ran out of time.",
    Limit.MEMORY: "Codex passed its memory limit.",
    Limit.DISK: "Codex passed its disk limit, or the disk is full.",
    CodexCause.FAILED: "Codex could not finish.",
    Cause.TOO_LARGE: "Its diff is larger than 64 MiB.",
    AccessCause.PAUSED: "The workspace is paused.",
    AccessCause.NOT_A_MEMBER: "Whoever asked for it no longer has access.",
    ModelCause.CONTEXT_TOO_LONG: "It outgrew the model's context.",
    BudgetCause.RUN: "It reached the budget for one request.",
}


def why_not(failure: CallFailed | Problem) -> str:
    if isinstance(failure, CallFailed):
        return _NOTICES.get(failure.cause) or why_paused(failure.cause)
    return inert(str(failure))
