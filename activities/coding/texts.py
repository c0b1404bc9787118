"""What a task says in the chat and on GitHub. Codex's words stay text, and are never a check's result."""

import re
from collections.abc import Sequence

from activities.chat.texts import notice_for
from activities.repositories.errors import explain
from infra.codex.session import CodexCause
from infra.sandbox.jobs import Limit
from infra.sandbox.origin import PushCause
from infra.source.git import Cause
from models.access import AccessCause
from models.coding.detection import Commands
from models.coding.patch import diffstat
from models.coding.policy import Rules
from models.coding.tables import CheckResult, Result, Stage, Task
from models.github.types import GitHubCause
from models.providers.budgets import BudgetCause
from models.providers.completions import ModelCause
from models.text.markdown import code, link, literal, quote
from models.text.shorten import cut, cut_line, paragraphs

_STAGE_TEXTS = {
    Stage.OPENING: "Opening the issue",
    Stage.PREPARING: "Preparing the repository",
    Stage.IMPLEMENTING: "Codex is working",
    Stage.CHECKING: "Running the checks",
    Stage.PUBLISHING: "Publishing",
    Stage.ASKING: "Waiting for an answer",
    Stage.AWAITING_APPROVAL: "Not published: the change needs its own approval",
    Stage.PAUSED: "Paused",
    Stage.DELIVERED: "Waiting for review or a reply",
    Stage.FINISHED: "Finished",
    Stage.MERGED: "Merged",
    Stage.CLOSED: "Closed",
    Stage.CANCELLED: "Cancelled",
    Stage.STOPPED: "Stopped",
}
_LISTED_FILES = 10
# Mentions notify people, `fixes #1` closes an issue, an image calls a server, and a comment can be a marker.
_ACTIVE_ON_GITHUB = re.compile(
    r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)|!(?=\[)|<|&(?=#?\w+;)", re.I
)


def headline(task: Task) -> str:
    where = f" · {link(f'#{task.pull.number}', task.pull.url)}" if task.pull else ""
    return f"{literal(cut_line(task.title, 80))} · {_STAGE_TEXTS[task.stage]}{where}"


def card(task: Task, cost: str) -> str:
    links = [link(f"Issue #{task.issue_number}", task.issue_url)] if task.issue_url else []
    links += [link(f"Pull request #{task.pull.number}", task.pull.url)] if task.pull else []
    steps = "\n".join(code(step) for step in task.steps) if task.stage.is_working else ""
    head = f"**Task: {literal(task.title)}**\n{_STAGE_TEXTS[task.stage]}"
    hint = "" if task.ended_at or task.is_trial else "Reply to this message to steer the task."
    return paragraphs(
        head, steps, "\n".join(filter(None, [" · ".join([*links, f"Cost: {literal(cost)}"]), hint]))
    )


def report(task: Task, result: Result, *, first: bool) -> str:
    assert task.pull
    where = link(f"pull request #{task.pull.number}", task.pull.url)
    head = f"Opened {where}" if first else f"Added a commit to {where}"
    return paragraphs(
        f"**{head}:** {literal(task.title)}",
        quote(cut(result.summary, 1500)) if result.summary else "",
        _files(result),
        checks_text(result.checks),
        "" if task.fix_of else "Reply here, or mention me on the pull request, to change it.",
    )


def github_report(result: Result) -> str:
    summary = quoted_on_github(cut(result.summary, 8000))
    checked = f"**Checks that RepoDesk ran on {result.commit[:12]}, without network**"
    told = f"**Codex's summary**\n\n{summary}" if result.summary else ""
    return paragraphs(f"{checked}\n\n{checks_text(result.checks)}", diffstat(result.changes), told)


def commands_text(commands: Commands | Rules) -> str:
    named = (("Set-up", commands.setup), ("Checks", commands.checks))
    return "\n".join(f"- {name}: {', '.join(map(code, lines)) or 'none'}" for name, lines in named)


def rules_text(rules: Rules) -> str:
    more = (("Tools", rules.tools), ("Variables", rules.environment))
    lines = [f"- {name}: {', '.join(map(code, values))}" for name, values in more if values]
    lines += ["- A project's checks are skipped when only other projects change"] * rules.only_changed
    return "\n".join([commands_text(rules), *lines])


def quoted_on_github(text: str) -> str:
    return "\n".join(f"> {line}" for line in _escaped_for_github(text).splitlines())


def commit_message(task: Task) -> str:
    follow_up = task.result is not None or task.pull is not None
    subject = task.summary.strip().partition("\n")[0] if follow_up and task.summary.strip() else task.title
    return (
        _escaped_for_github(cut_line(subject, 72))
        + (f"\n\nFor #{task.issue_number}." if task.issue_number else "")
        + "\n"
    )


def _escaped_for_github(text: str) -> str:
    """Model text that looks the same on GitHub and does nothing there."""
    return _ACTIVE_ON_GITHUB.sub("\\g<0>\u200b", text.replace("\0", ""))


def _files(result: Result) -> str:
    lines = [f"- {code(cut(c.path, 80))} +{c.added} −{c.removed}" for c in result.changes[:_LISTED_FILES]]
    more = [f"- and {len(result.changes) - _LISTED_FILES} more"] * (len(result.changes) > _LISTED_FILES)
    return "\n".join([diffstat(result.changes), *lines, *more])


def checks_text(checks: Sequence[CheckResult]) -> str:
    return "\n".join(map(_check_line, checks)) or "No checks were run: the repository's policy names none."


def _check_line(check: CheckResult) -> str:
    command = code(check.command)
    if check.skipped:
        return f"- ➖ {command} was not run: nothing in its project changed"
    if check.fails_on_base:
        return f"- ⚠️ {command} failed: {check.failure}. It already fails without this change"
    return f"- ❌ {command} failed: {check.failure}" if check.failure else f"- ✅ {command} passed"


OUR_FAULT = "This step kept failing, because of a fault on my side or because its worker kept stopping."
HOLDS_SECRET = "The change holds one of the set-up secrets, so it is refused. Remove that from the files."
_RAISE = "Whoever runs this bot can raise"
_NOTICES: dict[str, str] = {
    Limit.TIME: f"Codex ran out of time. Retry gives it another turn. {_RAISE} `CODING_MINUTES`.",
    Limit.MEMORY: f"The task passed its memory limit. {_RAISE} `CODING_MEMORY_MB`.",
    Limit.DISK: f"The task passed its disk limit, or the disk is full. {_RAISE} `CODING_DISK_MB`.",
    CodexCause.CRASHED: "Codex ended unexpectedly.",
    CodexCause.FAILED: "Codex could not finish its turn.",
    PushCause.DECLINED: (
        "GitHub refused the push. The token needs write access to contents, and to workflows if those "
        "changed, and the repository's rules must allow the branch."
    ),
    PushCause.UNCONFIRMED: "GitHub did not confirm the push, and I cannot see it there. Retrying is safe.",
    Cause.NO_ACCESS: "GitHub does not let the token fetch the repository.",
    Cause.NO_SUCH_REF: "The branch or commit that the task starts from is gone.",
    Cause.DISK_FULL: "The coding worker's disk is full.",
    AccessCause.PAUSED: "This workspace is paused. Retry once it is resumed.",
    ModelCause.CONTEXT_TOO_LONG: "The task has outgrown the model's context.",
    BudgetCause.RUN: "The task has reached the budget for one request. Retry once an admin has raised it.",
    ModelCause.UNREACHABLE: "The model provider is unreachable.",
}


def why_paused(cause: str) -> str:
    if cause in _NOTICES:
        return _NOTICES[cause]
    if cause in set(GitHubCause):
        return f"I could not go on: {explain(cause)}."
    return "Git could not fetch the repository." if cause in set(Cause) else notice_for(cause).text
