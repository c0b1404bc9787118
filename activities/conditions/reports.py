"""Reports and clears a condition, for a feature that learns of a fault by calling an outside service.

Both can be repeated freely. `monitor.py` sends the alerts, and `derived.py` covers faults that show in
stored rows, which need no report.
"""

from datetime import datetime
from uuid import UUID

from activities.desk import Desk
from infra.db import conditions
from infra.db.database import Tx
from models.conditions import Condition, ConditionKind


def open_conditions(_: Desk) -> set[tuple[ConditionKind, str]]:
    """For `desk.shared`: each kind and subject that this process has reported, or has lately seen open."""
    return set()


async def report(
    desk: Desk,
    tx: Tx,
    kind: ConditionKind,
    subject: UUID | str = "",
    *,
    name: str = "",
    detail: str = "",
    workspace_id: UUID | None = None,
    operator_id: UUID | None = None,
    until: datetime | None = None,
) -> None:
    """Opens or updates a condition. `detail` is a plain sentence, shown after the kind's in `texts.py`."""
    condition = Condition(
        kind=kind,
        subject=str(subject),
        name=name,
        detail=detail,
        workspace_id=workspace_id,
        operator_id=operator_id,
        until=until,
    )
    await conditions.save(tx, condition)
    desk.shared(open_conditions).add((kind, condition.subject))


async def clear(tx: Tx, kind: ConditionKind, subject: UUID | str = "") -> None:
    await conditions.end(tx, [kind], str(subject))


def may_be_open(desk: Desk, kind: ConditionKind, subject: UUID | str = "") -> bool:
    """Makes no query, so a frequent path can ask it before `clear`.

    Another process's report shows here within a few seconds.
    """
    return (kind, str(subject)) in desk.shared(open_conditions)
