"""Why a review or an answer did not come about. GitHub shows it to everyone, so it holds nothing private."""

from activities.coding.notices import why_paused
from infra.codex.session import CodexCause
from infra.sandbox.jobs import Limit
from infra.source.git import Cause
from models.access import AccessCause
from models.budgets import BudgetCause
from models.completions import ModelCause
from models.effects import EffectCause
from models.failures import CallFailed, Problem
from models.review_text import inert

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
