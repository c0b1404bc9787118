"""Retries a model call when the provider is busy or overloaded: the fallback model, then back-off.

All tries share one key in the ledger. So a try happens only after the one before it was released, and a crash
can never leave both models paid for the same call.
"""

import math
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from models.effects import Outcome, Rejected, Released
from models.frozen import Frozen
from models.providers.completions import BUSY_CAUSES, ModelCause
from models.providers.tables import Purpose

T = TypeVar("T", bound=Frozen)

BRIEF_PATIENCE_SECONDS = 8
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 15
_LONGEST_STATED_SECONDS = 3600
_LASTING = frozenset(ModelCause) - BUSY_CAUSES - {ModelCause.UNREACHABLE}
_CALLER_CAN_MEND = (ModelCause.CONTEXT_TOO_LONG, ModelCause.MALFORMED_CALL)


@dataclass
class _Candidate:
    purpose: Purpose
    due_at: float | None  # None once it is given up
    pause: float = _FIRST_PAUSE_SECONDS
    refusal: Released | None = None

    def postpone(self, refusal: Released, started_at: float, patience: float) -> None:
        # With jitter, so that calls which were refused together do not return together.
        due_at = time.monotonic() + max(refusal.retry_after or 0, self.pause * random.uniform(0.5, 1))
        if refusal.cause not in BUSY_CAUSES:
            patience = 0 if refusal.cause in _LASTING else min(patience, BRIEF_PATIENCE_SECONDS)
        self.due_at = due_at if due_at < started_at + patience else None
        self.refusal, self.pause = refusal, min(self.pause * 2, _LONGEST_PAUSE_SECONDS)


async def retry_with_fallback(
    purpose: Purpose,
    patience: float,
    attempt: Callable[[Purpose], Awaitable[Outcome[T]]],
    wait: Callable[[float, str], Awaitable[object]],
) -> Outcome[T]:
    """Retries until the provider takes the call or it is given up. `wait` gets the seconds and the cause."""
    started_at = time.monotonic()
    first, fallback = _Candidate(purpose, started_at), _Candidate(purpose.fallback, started_at)
    while waiting := [each for each in (first, fallback) if each.due_at is not None]:
        candidate = min(waiting, key=lambda each: each.due_at or 0)
        if candidate.refusal:
            await wait(max(0, (candidate.due_at or 0) - time.monotonic()), candidate.refusal.cause)
        if not isinstance(outcome := await attempt(candidate.purpose), Released):
            return outcome
        candidate.postpone(outcome, started_at, patience)
        if candidate is fallback and outcome.cause not in set(ModelCause):  # there is none, or no money
            fallback.due_at = None
    assert first.refusal and fallback.refusal
    refusal = _most_hopeful(first.refusal, fallback.refusal)
    return Rejected(refusal.cause) if refusal.cause in _LASTING else refusal


def stumbles_when_busy(stumbles: int, most: int, retry_after: float | None) -> int:
    """A task's or review's next count. It pauses for `2**count - 1` seconds, which covers a stated delay."""
    stated = math.ceil(min(retry_after or 0, _LONGEST_STATED_SECONDS))
    return max(min(stumbles + 1, most), stated.bit_length())


def _most_hopeful(first: Released, fallback: Released) -> Released:
    """Work goes on if either model will take it, so a busy one counts for more than one without credit."""
    if fallback.cause in _CALLER_CAN_MEND:
        return fallback
    busy = [refusal for refusal in (first, fallback) if refusal.cause in BUSY_CAUSES]
    return min(busy, key=lambda refusal: refusal.retry_after or 0, default=first)
