"""Reports a provider that has been busy or unreachable for a while. One refused call is no fault."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from activities.conditions.reports import clear, may_be_open, report
from activities.desk import Desk
from infra.db.database import Tx
from models.conditions import ConditionKind
from models.effects import Outcome, Released, Succeeded
from models.providers.completions import BUSY_CAUSES, ModelCause
from models.providers.tables import Provider
from models.rows import now

_CAUSES = BUSY_CAUSES | {ModelCause.UNREACHABLE}
_LEAST_SECONDS = 5
_FORGET_SECONDS = 600  # without a further refusal


@dataclass
class _Refusals:
    first_at: float
    last_at: float


def _refusals(_: Desk) -> dict[UUID, _Refusals]:
    """By provider, those that this process has met since its last success there."""
    return {}


async def note_availability(desk: Desk, tx: Tx, provider_id: UUID, outcome: Outcome[Any]) -> None:
    known, kind, at = desk.shared(_refusals), ConditionKind.PROVIDER_UNAVAILABLE, time.monotonic()
    if isinstance(outcome, Succeeded):
        known.pop(provider_id, None)
        if may_be_open(desk, kind, provider_id):
            await clear(tx, kind, provider_id)
    elif isinstance(outcome, Released) and outcome.cause in _CAUSES:
        earlier = known.get(provider_id)
        first_at = earlier.first_at if earlier and at - earlier.last_at < _FORGET_SECONDS else at
        known[provider_id] = _Refusals(first_at, at)
        if at - first_at >= _LEAST_SECONDS and (provider := await tx.get(Provider, provider_id)):
            until = now() + timedelta(seconds=_FORGET_SECONDS)
            await report(
                desk, tx, kind, provider_id, name=provider.name, operator_id=provider.owner_id, until=until
            )
