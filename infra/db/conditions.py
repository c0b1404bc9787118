"""Queries about conditions, and about the operators who are responsible for them."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, String, case, cast, delete, func, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.conditions import AlertEvent, Condition, ConditionKind
from models.delivery.tables import Delivery
from models.operators.tables import Operator, WorkspaceGrant
from models.providers.tables import Selection
from models.rows import now
from models.workspaces.tables import Workspace

_IS_OPEN = col(Condition.ended_at).is_(None)
_REPLACED = ("name", "detail", "count", "until", "operator_id")


async def save(tx: Tx, condition: Condition) -> None:
    """Opens it, or updates the one of its kind and subject that is already open."""
    statement = insert(table_of(Condition)).values(condition.model_dump())
    has_grown = statement.excluded["count"] > Condition.count
    changes = {name: statement.excluded[name] for name in _REPLACED}
    await tx.exec(
        statement.on_conflict_do_update(
            index_elements=["kind", "subject"],
            index_where=text("ended_at IS NULL"),
            set_={**changes, "dismissed_at": case((has_grown, None), else_=Condition.dismissed_at)},
        )
    )


async def end(tx: Tx, kinds: Collection[ConditionKind], subject: str) -> None:
    await _end(tx, col(Condition.kind).in_(kinds) & (col(Condition.subject) == subject))


async def end_expired(tx: Tx) -> None:
    await _end(tx, col(Condition.until) <= now())


async def _end(tx: Tx, which: ColumnElement[bool]) -> None:
    await tx.exec(update(table_of(Condition)).where(_IS_OPEN, which).values(ended_at=now()))


async def try_lock(tx: Tx) -> bool:
    """Lets one transaction at a time compare the stored conditions with the facts."""
    locking = select(func.pg_try_advisory_xact_lock(func.hashtext("repodesk conditions")))
    return bool((await tx.exec(locking)).one())


async def stored(tx: Tx) -> list[Condition]:
    """All conditions, oldest first, including ended ones whose end has yet to be announced."""
    return await tx.all(select(Condition).order_by(col(Condition.id)))


async def current(tx: Tx, operator: Operator | None = None) -> list[tuple[Condition, Workspace | None]]:
    """The open ones that this operator may see, or all. The most urgent come first."""
    query = select(Condition, Workspace).outerjoin(Workspace).where(_IS_OPEN)
    query = query.where(col(Condition.until).is_(None) | (col(Condition.until) > now()))
    query = query.execution_options(populate_existing=True)
    found = await tx.exec(query.where(_visible_to(operator)) if operator else query)
    return sorted(found, key=lambda pair: (list(ConditionKind).index(pair[0].kind), pair[0].id))


def _visible_to(operator: Operator) -> ColumnElement[bool]:
    theirs = select(WorkspaceGrant.workspace_id).where(WorkspaceGrant.operator_id == operator.id)
    shared = col(Condition.workspace_id).is_(None) & col(Condition.operator_id).is_(None)
    if not operator.manages_deployment:  # these two stop every workspace, and name nothing
        shared &= col(Condition.kind).in_((ConditionKind.BOT_TOKEN, ConditionKind.NO_WORKER))
    selected = select(cast(Selection.provider_id, String)).where(col(Selection.workspace_id).in_(theirs))
    own = col(Condition.workspace_id).in_(theirs) | (col(Condition.operator_id) == operator.id)
    return shared | own | col(Condition.subject).in_(selected)


async def responsible_user_ids(tx: Tx, workspace_id: UUID | None, operator_id: UUID | None) -> list[int]:
    """The Telegram accounts of the operators who are responsible for a condition."""
    if workspace_id:
        granted = select(WorkspaceGrant.operator_id).where(WorkspaceGrant.workspace_id == workspace_id)
        responsible: ColumnElement[bool] = col(Operator.id).in_(granted)
    elif operator_id:
        responsible = col(Operator.id) == operator_id
    else:
        responsible = col(Operator.manages_deployment).is_(True)
    found = await tx.all(select(Operator).where(responsible, ~col(Operator.disabled)))
    return sorted({operator.telegram_user_id for operator in found if operator.telegram_user_id})


async def mark_told(tx: Tx, condition: Condition, event: AlertEvent) -> bool:
    """False if another process was quicker."""
    before = col(Condition.told) == (AlertEvent.BEGAN if event is AlertEvent.ENDED else None)
    marking = update(table_of(Condition)).where(col(Condition.id) == condition.id, before)
    return (await tx.exec(marking.values(told=event))).rowcount > 0


async def mark_posted(tx: Tx, condition: Condition, event: AlertEvent) -> None:
    before = col(Condition.posted) == (AlertEvent.BEGAN if event is AlertEvent.ENDED else None)
    marking = update(table_of(Condition)).where(col(Condition.id) == condition.id, before)
    await tx.exec(marking.values(posted=event))


async def delete_announced(tx: Tx, *, has_webhook: bool) -> None:
    """Deletes ended conditions whose end was announced, or whose beginning never was."""
    last = col(Condition.posted if has_webhook else Condition.told)
    finished = col(Condition.told).is_(None) | (last == AlertEvent.ENDED)
    await tx.exec(delete(table_of(Condition)).where(~_IS_OPEN, finished))


async def has_budget_warning(tx: Tx, condition: Condition, user_id: int) -> bool:
    """Whether this person got one about the condition's workspace at the moment when it began."""
    margin = timedelta(seconds=1)
    query = select(Delivery.id).where(
        Delivery.workspace_id == condition.workspace_id,
        col(Delivery.created_at).between(condition.created_at - margin, condition.created_at + margin),
        col(Delivery.key).startswith(f"budget:{condition.workspace_id}:"),
        Delivery.user_id == user_id,
    )
    return await tx.first(query) is not None
