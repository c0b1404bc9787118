"""/policy shows a repository's coding policy, and lets an admin change its commands."""

import re

from pydantic import ValidationError

from activities.access.audit import audit
from activities.coding.texts import commands_text
from activities.repositories.access import list_repositories
from activities.repositories.arguments import named_repository
from activities.update_context import MessageContext
from infra.db import coding
from models.coding.policy import CodingPolicy, Rules
from models.failures import Problem
from models.repositories import Repository
from models.text.markdown import code

_FIELDS = {"setup": "setup", "set-up": "setup", "checks": "checks", "check": "checks"}
_USAGE = "Write /policy [owner/name] setup or checks, then one command a line, or none."
# What Telegram's apps and phones make of -- and of quotes. A shell would take them for letters.
_RETYPED = re.compile(r"(?<!\S)[—–](?=\w)|(?<![^\s=])[“‘«]")


async def command(said: MessageContext) -> None:
    named, rest = await named_repository(said)
    connected = [named] if named else await list_repositories(said.tx, said.actor)
    if rest:
        if len(connected) != 1:
            raise Problem(f"Name one connected repository. {_USAGE}")
        await _change(said, connected[0], *rest.split(maxsplit=1))
    shown = [_describe(repository, await coding.policy(said.tx, repository.id)) for repository in connected]
    await said.reply("\n\n".join(shown) or "No repository is connected.")


async def _change(said: MessageContext, repository: Repository, field: str, commands: str = "") -> None:
    if field.lower() not in _FIELDS or not commands:
        raise Problem(_USAGE)
    if not said.by_admin or said.message.forwarded:
        raise Problem("Only an admin of the workspace can change a policy.")
    if found := _RETYPED.search(commands):
        raise Problem(
            f"Your keyboard put {found[0]} where a shell needs -- or a straight quote, so nothing changed. "
            "Correct that, or have the commands entered in the panel."
        )
    commands = commands.replace("\N{NO-BREAK SPACE}", " ")
    lines = [] if commands.lower() == "none" else [line for line in commands.splitlines() if line.strip()]
    await said.tx.insert_new(
        CodingPolicy(workspace_id=repository.workspace_id, repository_id=repository.id, rules=Rules())
    )
    policy = await coding.lock_policy(said.tx, repository.id)
    try:
        policy.rules = Rules.model_validate(policy.rules.model_dump() | {_FIELDS[field.lower()]: lines})
    except ValidationError:
        raise Problem("A policy holds up to 10 commands of each kind, of 1,000 characters each.") from None
    policy.version += 1
    audit(said.tx, said.actor, "coding_policy.changed", policy, rules=policy.rules)


def _describe(repository: Repository, policy: CodingPolicy | None) -> str:
    if policy is None:
        return f"{code(repository.full_name)} has no coding policy yet. Its first task proposes one."
    rules = policy.rules
    lines = [
        f"Coding policy of {code(repository.full_name)}:",
        commands_text(rules),
        f"- Repairs: {rules.repairs} before a push, {rules.github_repairs} of failed GitHub checks",
        f"- A direct request {'starts at once' if rules.start_directly else 'needs approval'}",
        f"- Label that asks for a task: {code(rules.label)}",
    ]
    if rules.protected_paths:
        lines.append(f"- Also protected: {', '.join(map(code, rules.protected_paths))}")
    return "\n".join(lines)
