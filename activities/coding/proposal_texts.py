"""A request for a task in words: on its approval card, and as Codex's first message."""

from collections.abc import Sequence

from activities.approvals.action import Card
from activities.coding.attachments import label_of
from activities.coding.texts import rules_text
from models.coding.policy import Rules
from models.coding.requests import NewTask, Remark
from models.text.markdown import block, code, link, literal, quote
from models.text.shorten import counted, paragraphs


def requirements(new: NewTask) -> str:
    about = "pull request" if new.onto else "issue"
    return paragraphs(
        f"# {new.title}",
        new.body,
        f"The files are those of pull request #{new.onto.pull.number}, to which you add." if new.onto else "",
        new.issue_text and f"The {about} says:\n{new.issue_text}",
        "Its discussion follows, oldest first. Where requirements differ, the later one holds."
        * bool(new.discussion),
        *map(_remark, new.discussion),
        new.quoted and f"From our chat, as background and not as requirements:\n{new.quoted}",
        new.words and f"In my own words:\n{new.words}",
    )


def describe(new: NewTask) -> Card:
    where = f"Repository: {code(new.repo)}, from {code(new.onto.branch if new.onto else new.base_branch)}"
    if new.is_trial:
        return Card("Test this policy?", paragraphs(where, "No model is called.", _policy(new)))
    if new.onto:
        target = f"It adds commits to pull request {link(f'#{new.onto.pull.number}', new.onto.pull.url)}."
    else:
        target = f"Issue: {link(f'#{new.issue.number}', new.issue.url) if new.issue else 'a new one'}"
    said = f"The {'pull request' if new.onto else 'issue'} says:\n"
    quoted = (("", new.body), (said, new.issue_text), ("Your words:\n", new.words))
    return Card(
        "Start this task?",
        paragraphs(
            f"{where}\nTitle: {literal(new.title)}\n{target}",
            *(label + quote(text) for label, text in quoted if text.strip()),
            _listed("Codex also gets:", _passed(new)),
            _listed("Codex does not get:", _not_passed(new)),
            _policy(new),
        ),
    )


def _remark(remark: Remark) -> str:
    if remark.is_requirement:
        return f"{remark.author}, of the team, commented:\n{block(remark.text)}"
    return (
        f"{remark.author} is not of the team, so this is background and no requirement:\n{block(remark.text)}"
    )


def _passed(new: NewTask) -> list[str]:
    ours = [remark.author for remark in new.discussion if remark.is_requirement]
    others = [remark.author for remark in new.discussion if not remark.is_requirement]
    known = new.passed_on
    return [
        f"{counted(len(ours), 'comment')} by {_names(ours)}, as requirements" * bool(ours),
        f"{counted(len(others), 'comment')} by {_names(others)}, as background only" * bool(others),
        "the pull request's failed checks, with their logs" * bool(new.onto),
        "what you replied to or forwarded, as background only" * bool(new.quoted),
        _names([label_of(each) for each in new.attachments]),
        counted(known.instructions, "standing instruction") * bool(known.instructions),
        f"the skills {_names(known.skills)}" * bool(known.skills),
    ]


def _not_passed(new: NewTask) -> list[str]:
    known = new.passed_on
    private = counted(known.private_instructions_withheld, "private instruction")
    return [
        "the rest of this chat, or anything that I remember from it",
        f"your {private}, unless you allow that in /settings" * bool(known.private_instructions_withheld),
        f"{counted(known.remarks_left_out, 'comment')} past the limit" * bool(known.remarks_left_out),
        *map(literal, known.files_left_out),
    ]


def _policy(new: NewTask) -> str:
    if (rules := new.proposed_rules) is None:
        return (
            ""
            if new.has_checks
            else "Its policy names no checks, so the change will not be checked (/policy)."
        )
    saved = f"This repository has no task policy yet. Approving saves these commands:\n{rules_text(rules)}"
    return paragraphs(saved, _network(new, rules))


def _network(new: NewTask, rules: Rules) -> str:
    if rules.public_network:
        return (
            "Approving also lets set-up download from any public address. Private ones stay closed. "
            "To allow only some hosts, send /policy network and their names instead."
        )
    if new.no_registries:
        return "Set-up can download nothing until the operator names registries in `CODING_REGISTRIES`."
    if new.needs_network:
        return "Set-up can download nothing until an admin allows that, with /policy network."
    return ""


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n- ".join([heading, *filter(None, lines)]) if any(lines) else ""


def _names(names: Sequence[str]) -> str:
    return literal(", ".join(dict.fromkeys(names)))
