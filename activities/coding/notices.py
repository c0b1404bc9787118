"""Why a task paused, in Markdown: what happened, then what to do."""

from activities.chat.notices import notice_for
from activities.repositories.causes import explain
from infra.codex.session import CodexCause
from infra.sandbox.jobs import Limit
from infra.sandbox.origin import PushCause
from infra.source.git import Cause
from models.access import AccessCause
from models.budgets import BudgetCause
from models.completions import ModelCause
from models.github import GitHubCause

OUR_FAULT = "This step kept failing, because of a fault on my side or because its worker kept stopping."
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
