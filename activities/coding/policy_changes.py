"""Detects, saves and changes a repository's coding policy, and keeps its secrets."""

import asyncio
import json
from collections.abc import Mapping
from uuid import UUID

from pydantic import ValidationError

from activities.access.audit import audit
from activities.approvals.cards import withdraw
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess
from infra.db import coding
from infra.db.database import Tx
from models.access import Actor
from models.coding.detection import files_to_read, propose_rules
from models.coding.policy import MOST_COMMANDS, CodingPolicy, Rules
from models.coding.requests import NewTask
from models.coding.secrets import Secrets
from models.failures import Problem

START_TASK = "start_task"
POLICY_CHANGED = "The policy changed after this card was shown, so nothing started. Ask again for a new card."
_LARGEST_FILE_READ = 128 * 1024


async def detect_rules(desk: Desk, reach: RepositoryAccess) -> Rules:
    head = await desk.mirrors.head(reach.mirror_key, reach.remote)
    tree = (await desk.mirrors.snapshot(reach.mirror_key, reach.remote, head)).tree
    small = {entry.path: entry.blob for entry in tree.files if entry.size < _LARGEST_FILE_READ}
    wanted = files_to_read(small)
    contents = await tree.contents(small[path] for path in wanted)
    texts = {path: contents[small[path]].decode("utf-8-sig", "replace") for path in wanted}
    return await asyncio.to_thread(propose_rules, tree.entries, texts)


async def adopt_rules(tx: Tx, actor: Actor, repository_id: UUID, rules: Rules) -> bool:
    """Saves the policy that a card proposed. False if the repository has since been given another."""
    row = CodingPolicy(workspace_id=actor.workspace_id, repository_id=repository_id, rules=rules)
    if policy := await tx.insert_new(row):
        audit(tx, actor, "coding_policy.added", policy, rules=rules)
    return await coding.rules(tx, repository_id) == rules


async def change_rules(
    desk: Desk, tx: Tx, admin: Actor, repository_id: UUID, changes: Mapping[str, object]
) -> Rules:
    await tx.insert_new(
        CodingPolicy(workspace_id=admin.workspace_id, repository_id=repository_id, rules=Rules())
    )
    policy = await coding.lock_policy(tx, repository_id)
    try:
        policy.rules = Rules.model_validate(policy.rules.model_dump() | dict(changes))
    except ValidationError as invalid:
        raise Problem(_explain(invalid)) from None
    policy.version += 1
    audit(tx, admin, "coding_policy.changed", policy, rules=policy.rules)
    await withdraw_outdated_cards(desk, tx, policy)
    return policy.rules


async def withdraw_outdated_cards(desk: Desk, tx: Tx, policy: CodingPolicy) -> None:
    """Withdraws pending task cards that propose a policy other than the one now saved."""
    for approval in await coding.lock_pending(tx, policy.workspace_id, START_TASK):
        new = NewTask.model_validate_json(approval.payload)
        if new.repository_id == policy.repository_id and new.proposed_rules not in (None, policy.rules):
            await withdraw(desk, tx, approval, POLICY_CHANGED)


def secrets_of(desk: Desk, policy: CodingPolicy | None) -> Secrets:
    if policy is None or policy.sealed_secrets is None:
        return Secrets({})
    return Secrets(json.loads(desk.vault.open(policy.sealed_secrets, policy.place)))


def store_secrets(desk: Desk, policy: CodingPolicy, changes: Mapping[str, str]) -> None:
    """Updates the policy's encrypted secrets. An empty value removes its secret."""
    if changes:
        kept = {
            name: value for name, value in {**secrets_of(desk, policy).values, **changes}.items() if value
        }
        policy.secret_names = tuple(sorted(kept))
        policy.sealed_secrets = desk.vault.seal(json.dumps(kept), policy.place) if kept else None


def _explain(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    if error["type"] == "value_error":
        return f"{error['input']}: {error['msg'].removeprefix('Value error, ')}"
    if error["loc"][0] in ("setup", "checks"):
        return f"A policy holds up to {MOST_COMMANDS} commands of each kind, of 1,000 characters each."
    return "That is more than a policy can hold."
