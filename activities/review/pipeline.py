"""The review pipeline, from a pinned change to its findings, for both a worker and the command line."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from activities.review.planning import Part, Plan, make_plan, path_rules
from activities.review.prompts import prompt
from activities.review.reviewer import PinnedChange, Reviewer
from activities.review.tracking import Files, follow_findings
from infra.review.changes import changed_files
from infra.review.ocr import Ocr
from models.review.findings import (
    Claim,
    Claims,
    EarlierFinding,
    Fault,
    FindingState,
    Judgement,
    Rulings,
    confirm,
)
from models.review.policy import ReviewRules

_RULED_AT_ONCE = 20


@dataclass(frozen=True)
class EarlierReviews:
    """What earlier reviews of the same pull request left."""

    head: str | None = None  # None too if git no longer has it
    summary: str = ""
    seen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    known: Sequence[EarlierFinding] = ()


async def examine(
    reviewer: Reviewer, ocr: Path, subject: PinnedChange, rules: ReviewRules, earlier: EarlierReviews
) -> Judgement:
    folder, copy = reviewer.folder, await reviewer.copy(subject)
    changed = await changed_files(folder.origin.path, copy.start, copy.change)
    await folder.reset(subject.base)  # so that a change cannot bring the rules by which it is reviewed
    planner = Ocr(ocr, folder)
    plan = await make_plan(
        planner, await planner.preview(copy.start, copy.change), changed, earlier.seen, rules
    )
    plan = replace(plan, rules=[*plan.rules, *await path_rules(folder.origin, subject.base, plan)])
    await folder.reset(copy.change)

    files = Files(folder.origin.path, copy, changed)
    known, touched = await follow_findings(files, subject, earlier.head, earlier.known)
    summary, claims = await _first_pass(reviewer, subject, plan, earlier.summary, known)
    confirmed = [fault for claim in claims if (fault := await _confirm(files, claim))]
    new = {f"new-{n}": fault for n, fault in enumerate(_unreported(confirmed, known), 1)}
    doubtful = {
        f"old-{old.number}": old.fault
        for old in known
        if (old.state is FindingState.OPEN and (plan.parts or old.number in touched))
        or (old.state is FindingState.FIXED and any(_is_back(old, fault) for fault in confirmed))
    }
    stands = await _second_pass(reviewer, subject, new | doubtful, known, plan)
    standing = [fault for name, fault in new.items() if stands[name]]
    known = [_as_ruled(old, stands.get(f"old-{old.number}")) for old in known]
    # Only now is it known whether rewritten lines hold the old fault or one that its repair brought.
    still_open = [old.fault.place for old in known if old.state is FindingState.OPEN]
    counts = {"misquoted": len(claims) - len(confirmed), "refuted": len(new) - len(standing)}
    return Judgement(
        summary=summary,
        faults=tuple(fault for fault in standing if not any(map(fault.place.overlaps, still_open))),
        known=tuple(known),
        coverage=plan.coverage.model_copy(update=counts),
        seen=plan.seen,
    )


async def _first_pass(
    reviewer: Reviewer, subject: PinnedChange, plan: Plan, summary: str, known: Sequence[EarlierFinding]
) -> tuple[str, list[Claim]]:
    """Reviews each part in turn. Each gets the summary so far, so that the last summary covers them all."""
    claims: list[Claim] = []
    for number, part in enumerate(plan.parts, 1):
        question = prompt(
            "review",
            context=subject.context,
            earlier=summary or "Nothing yet.",
            known=_listed(known),
            rules=plan.rules_for(part),
            part=f"{number} of {len(plan.parts)}",
            changes=part.text,
        )
        answer = await reviewer.ask(question, Claims)
        summary = answer.summary
        claims += answer.findings
    return summary, claims


async def _second_pass(
    reviewer: Reviewer,
    subject: PinnedChange,
    faults: Mapping[str, Fault],
    known: Sequence[EarlierFinding],
    plan: Plan,
) -> dict[str, bool]:
    names = list(faults)
    stands: dict[str, bool] = {}
    for first in range(0, len(names), _RULED_AT_ONCE):
        batch = {name: faults[name] for name in names[first : first + _RULED_AT_ONCE]}
        rules = plan.rules_for(Part([fault.place.path for fault in batch.values()]))
        stands |= await _rule_on(reviewer, subject, batch, known, rules)
    return stands


async def _rule_on(
    reviewer: Reviewer,
    subject: PinnedChange,
    faults: Mapping[str, Fault],
    known: Sequence[EarlierFinding],
    rules: str,
) -> dict[str, bool]:
    def lacks(answer: Rulings) -> str:
        missing = set(faults).difference(ruling.id for ruling in answer.verdicts)
        return f"it has no verdict on {', '.join(sorted(missing))}" if missing else ""

    shown = (json.dumps({"id": name, **fault.model_dump(mode="json")}) for name, fault in faults.items())
    question = prompt(
        "refute", context=subject.context, known=_listed(known), rules=rules, findings="\n".join(shown)
    )
    answer = await reviewer.ask(question, Rulings, lacks)
    return {ruling.id: ruling.stands for ruling in answer.verdicts if ruling.id in faults}


async def _confirm(files: Files, claim: Claim) -> Fault | None:
    path = files.current_name(claim.path.strip().removeprefix("/work/").removeprefix("./"))
    return confirm(claim, path, await files.lines(path, "LEFT" if claim.side == "old" else "RIGHT"))


def _unreported(faults: Sequence[Fault], known: Sequence[EarlierFinding]) -> list[Fault]:
    """The faults that were not reported before, matched by their lines since models reword them.

    Of two that overlap, the more severe is kept.
    """
    taken = [old.fault.place for old in known if old.state is FindingState.DISMISSED]
    fresh = []
    for fault in sorted(faults, key=lambda fault: fault.urgency):
        if not (any(map(fault.place.overlaps, taken)) or any(_is_back(old, fault) for old in known)):
            taken.append(fault.place)
            fresh.append(fault)
    return fresh


def _is_back(old: EarlierFinding, fault: Fault) -> bool:
    return old.fault.place.overlaps(fault.place) and old.fault.place.quote == fault.place.quote


def _as_ruled(old: EarlierFinding, stands: bool | None) -> EarlierFinding:
    if stands is None:
        return old
    return old.model_copy(update={"state": FindingState.OPEN if stands else FindingState.FIXED})


def _listed(known: Sequence[EarlierFinding]) -> str:
    quiet = (old.fault for old in known if old.state is not FindingState.FIXED)
    return "\n".join(f"- {fault.place.label}: {fault.title}" for fault in quiet) or "Nothing."
