"""Why an automation cannot run. It is checked each time, so a block lifts when its cause does."""

from uuid import UUID

from activities.access.check import check_access
from activities.providers.budgets import Limits
from infra.db import instructions, repositories, spending
from infra.db.database import Tx
from models.access import AccessCause, Actor, Denied
from models.automations.tables import Automation, Block, Task
from models.providers.budgets import BudgetCause, month_of
from models.providers.spending import Allotment
from models.repositories import Repository
from models.rows import now
from models.telegram.types import TelegramCause

BY_CAUSE: dict[str | None, Block] = {
    AccessCause.PAUSED: Block.WORKSPACE_PAUSED,
    AccessCause.NOT_A_MEMBER: Block.OWNER_REMOVED,
    AccessCause.GROUP_UNLINKED: Block.GROUP_UNLINKED,
    BudgetCause.MONTH: Block.BUDGET_EXHAUSTED,
    BudgetCause.SCHEDULE: Block.BUDGET_EXHAUSTED,
    TelegramCause.BLOCKED: Block.DESTINATION_LOST,
    TelegramCause.CHAT_GONE: Block.DESTINATION_LOST,
    TelegramCause.TOPIC_GONE: Block.DESTINATION_LOST,
    TelegramCause.NO_RIGHTS: Block.DESTINATION_LOST,
}
# Found only by running: a budget can be too small for a call, and GitHub can withdraw access.
_FOUND_BY_TRYING = (Block.BUDGET_EXHAUSTED, Block.REPOSITORY_LOST)


async def block_on(tx: Tx, automation: Automation) -> Block | None:
    try:
        await check_access(tx, automation.actor)
    except Denied as denial:
        return BY_CAUSE[denial.cause]
    plan = automation.plan
    if automation.blocked is Block.DESTINATION_LOST:  # Telegram cannot be asked, and trying costs money
        return Block.DESTINATION_LOST
    if plan.task is Task.SKILL and not await is_enabled(tx, automation, plan.skill):
        return Block.SKILL_DISABLED
    if plan.repository_id and not await repositories.is_in_chat(tx, automation.actor, plan.repository_id):
        return Block.REPOSITORY_LOST
    return Block.BUDGET_EXHAUSTED if plan.task.uses_model and await _is_spent(tx, automation) else None


async def block_to_show(tx: Tx, automation: Automation) -> Block | None:
    last_time = automation.blocked if automation.blocked in _FOUND_BY_TRYING else None
    return await block_on(tx, automation) or await _block_by_github(tx, automation) or last_time


async def _block_by_github(tx: Tx, automation: Automation) -> Block | None:
    """The block to display while GitHub refuses the repository. It does not stop the automation.

    A subscription gets no events meanwhile, and catches up when polling works again.
    """
    repository = await tx.get(Repository, automation.repository_id) if automation.repository_id else None
    return Block.GITHUB_REFUSES if repository and repository.trouble else None


async def is_enabled(tx: Tx, of: Automation | Actor, name: str) -> bool:
    skill = await instructions.skill_named(tx, of.workspace_id, name)
    return skill is not None and skill.enabled


def allotment(automation: Automation, subject_id: UUID) -> Allotment:
    return Allotment(
        workspace_id=automation.workspace_id,
        subject_id=subject_id,
        schedule_id=automation.id,
        per_run=automation.plan.per_run,
        per_month=automation.plan.per_month,
    )


async def _is_spent(tx: Tx, automation: Automation) -> bool:
    budget = await spending.budget(tx, automation.workspace_id)
    limits = Limits(automation.workspace_id, month_of(now()), budget, allotment(automation, automation.id))
    return any(0 < purse.limit <= purse.committed for purse in await limits.purses(tx))
