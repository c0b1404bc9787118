"""The conditions that follow from stored rows. Each ends when its rows no longer show it."""

from collections.abc import AsyncIterator, Collection
from datetime import timedelta
from uuid import UUID

from activities.automations import texts as automation_texts
from activities.repositories.errors import explain
from infra.db import conditions, faults, overview, workers
from infra.db.database import Tx
from infra.db.metrics import RECENT
from models.conditions import Condition, ConditionKind
from models.github.types import GitHubCause
from models.jobs import Queue
from models.providers.completions import ModelCause
from models.rows import now

_DERIVED = {
    ConditionKind.NO_WORKER,
    ConditionKind.PROVIDER_KEY,
    ConditionKind.PROVIDER_CREDIT,
    ConditionKind.GITHUB_TOKEN,
    ConditionKind.LOST_REPOSITORY,
    ConditionKind.PARKED_WORK,
    ConditionKind.FAILING_SCHEDULE,
}
_PASSING = (GitHubCause.RATE_LIMIT, GitHubCause.UNREACHABLE, GitHubCause.NO_REPLY)


async def refresh(tx: Tx) -> None:
    """Recomputes the derived conditions and stores what changed. Skipped if another process is doing so."""
    if not await conditions.try_lock(tx):
        return
    stored = await conditions.stored(tx)
    before = {each.key: each for each in stored if each.kind in _DERIVED and not each.ended_at}
    failing = [UUID(subject) for kind, subject in before if kind is ConditionKind.FAILING_SCHEDULE]
    sources = (_workers(tx), _providers(tx), _repositories(tx), _parked(tx), _automations(tx, failing))
    found = {each.key: each for source in sources async for each in source}
    for key, condition in found.items():
        if key not in before or _described(before[key]) != _described(condition):
            await conditions.save(tx, condition)
    for kind, subject in before.keys() - found.keys():
        await conditions.end(tx, [kind], subject)


def _described(condition: Condition) -> tuple[str, str, int]:
    return condition.name, condition.detail, condition.count


async def _workers(tx: Tx) -> AsyncIterator[Condition]:
    if not await workers.any_seen(tx, Queue.CHAT, within=RECENT):
        yield Condition(kind=ConditionKind.NO_WORKER)


async def _providers(tx: Tx) -> AsyncIterator[Condition]:
    for provider in await faults.refusing_providers(tx):
        is_credit = provider.fault == ModelCause.QUOTA
        yield Condition(
            kind=ConditionKind.PROVIDER_CREDIT if is_credit else ConditionKind.PROVIDER_KEY,
            subject=str(provider.id),
            name=provider.name,
            operator_id=provider.owner_id,
        )


async def _repositories(tx: Tx) -> AsyncIterator[Condition]:
    for repository in await faults.troubled_repositories(tx):
        workspace_id = repository.workspace_id
        if repository.trouble is GitHubCause.BAD_TOKEN:
            credential = (
                "the GitHub App's key"
                if repository.installation_id
                else "the token in GITHUB_TOKEN"
                if repository.from_settings
                else "the workspace's token"
            )
            subject = f"{workspace_id}:{credential}"
            yield Condition(
                kind=ConditionKind.GITHUB_TOKEN, subject=subject, name=credential, workspace_id=workspace_id
            )
        elif repository.trouble and repository.trouble not in _PASSING:
            yield Condition(
                kind=ConditionKind.LOST_REPOSITORY,
                subject=str(repository.id),
                name=repository.full_name,
                detail=f"The cause: {explain(repository.trouble)}.",
                workspace_id=workspace_id,
            )


async def _parked(tx: Tx) -> AsyncIterator[Condition]:
    counts: list[tuple[str, UUID | None, int]] = [
        ("update{s} from Telegram", None, await overview.parked_updates(tx)),
        ("workflow{s}", None, await faults.parked_jobs(tx)),
        *(("event{s} from GitHub", where, count) for where, count in await faults.parked_events(tx)),
    ]
    for what, workspace_id, count in counts:
        if count:
            verb, plural = ("is", "") if count == 1 else ("are", "s")
            yield Condition(
                kind=ConditionKind.PARKED_WORK,
                subject=str(workspace_id or what.partition("{")[0]),
                name=what.format(s="s"),
                detail=f"There {verb} {count} parked {what.format(s=plural)}.",
                count=count,
                workspace_id=workspace_id,
            )


async def _automations(tx: Tx, failing: Collection[UUID]) -> AsyncIterator[Condition]:
    failed = await faults.failed_automations(tx, now() - timedelta(days=1), failing)
    for automation in (*failed, *await faults.blocked_automations(tx)):
        block = automation.blocked
        yield Condition(
            kind=ConditionKind.FAILING_SCHEDULE,
            subject=str(automation.id),
            name=f"{automation.code} ({automation_texts.what(automation.plan)})",
            detail=f"The cause: {automation_texts.WHY[block]}." if block else "Its last run failed.",
            workspace_id=automation.workspace_id,
        )
