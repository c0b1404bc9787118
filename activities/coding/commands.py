"""/policy shows a repository's coding policy, tests it, and lets an admin change it."""

import re

from activities.approvals.cards import propose
from activities.coding import proposals
from activities.coding.drafts import draft_trial
from activities.coding.host import require_host
from activities.coding.policy_changes import change_rules, detect_rules
from activities.coding.texts import rules_text
from activities.repositories.access import access_repository, list_repositories
from activities.repositories.arguments import named_repository
from activities.update_context import Deferred, MessageContext
from infra.db import coding
from models.coding.policy import CodingPolicy
from models.failures import Problem
from models.repositories import Repository
from models.text.markdown import code

_LISTS = {
    **dict.fromkeys(("setup", "set-up"), "setup"),
    **dict.fromkeys(("checks", "check"), "checks"),
    **dict.fromkeys(("env", "environment"), "environment"),
}
_DETECTED = {"setup", "checks", "tools", "environment", "only_changed"}
_USAGE = (
    "Write /policy [owner/name] and one of these.\n"
    "setup, checks or env: then one on each line, or none\n"
    "tools: such as node 22, postgresql 17\n"
    "network: public, none, or hosts\n"
    "members: on or off, for who may start tasks\n"
    "detect: read the commands from the repository again\n"
    "test: run set-up and checks, with no model"
)
# What Telegram's apps and phones make of -- and of quotes. A shell would take them for letters.
_RETYPED = re.compile(r"(?<!\S)[—–](?=\w)|(?<![^\s=])[“‘«]")


async def command(said: MessageContext) -> None:
    named, rest = await named_repository(said)
    connected = [named] if named else await list_repositories(said.tx, said.actor)
    if rest:
        if len(connected) != 1:
            raise Problem(f"Name one connected repository. {_USAGE}")
        field, value = [*rest.replace("\N{NO-BREAK SPACE}", " ").split(maxsplit=1), ""][:2]
        if (field := field.lower().rstrip(":")) == "test":
            return await _test(said, connected[0])
        await _change(said, connected[0], field, value)
    shown = [_describe(repository, await coding.policy(said.tx, repository.id)) for repository in connected]
    return await said.reply("\n\n".join(shown) or "No repository is connected.")


async def _test(said: MessageContext, repository: Repository) -> None:
    if not said.unhurried:
        raise Deferred
    new = await draft_trial(said.desk, said.actor, repository.full_name, said.reply_to)
    if new.proposed_rules:
        await propose(said.desk, said.tx, said.key, said.actor, proposals.START, new, reply_to=said.reply_to)
    else:
        await proposals.start(said.desk, said.tx, said.key, said.actor, new)


async def _change(said: MessageContext, repository: Repository, field: str, value: str) -> None:
    changes = {} if field == "detect" else _changes(field, value)
    if not said.by_admin or said.message.forwarded:
        raise Problem("Only an admin of the workspace can change a policy.")
    if field == "members" and not repository.is_shared:
        raise Problem("With the GitHub App, GitHub decides: whoever may write there can start tasks.")
    # A first policy starts from the detected one, so that naming its set-up does not lose its checks.
    detects = field == "detect" or await coding.policy(said.tx, repository.id) is None
    if (detects or field == "network") and not said.unhurried:
        raise Deferred
    if field == "network" and any(changes.values()):
        host = await require_host(said.desk)
        if not (host.policy_sets_network or host.has_registries):
            raise Problem("The operator lets no policy open the network. They can set CODING_REGISTRIES.")
        if host.has_registries:
            await said.reply("Set-up still reaches only the hosts in the operator's `CODING_REGISTRIES`.")
    if detects:
        detected = await detect_rules(
            said.desk, await access_repository(said.desk, said.actor, repository.id)
        )
        changes = detected.model_dump(include=_DETECTED) | changes
    await change_rules(said.desk, said.tx, said.actor, repository.id, changes)


def _changes(field: str, value: str) -> dict[str, object]:
    word = value.strip().lower()
    if field in _LISTS and word:
        if found := _RETYPED.search(value):
            raise Problem(
                f"Your keyboard put {found[0]} where a shell needs -- or a straight quote, so nothing "
                "changed. Correct that, or have the commands entered in the panel."
            )
        return {_LISTS[field]: [line for line in value.splitlines() if line.strip() and word != "none"]}
    if field in ("tools", "tool", "services") and word:
        return {"tools": [] if word == "none" else re.findall(r"[^\s,;]+(?: +v?\d[^\s,;]*)?", word)}
    if field in ("network", "hosts") and word:
        hosts = [host for host in re.findall(r"[^\s,;]+", word) if host not in ("public", "none", "off")]
        return {"public_network": "public" in re.split(r"[\s,;]+", word), "hosts": hosts}
    if field == "members" and word in ("on", "off"):
        return {"members_may_start": word == "on"}
    raise Problem(_USAGE)


def _describe(repository: Repository, policy: CodingPolicy | None) -> str:
    if policy is None:
        return f"{code(repository.full_name)} has no coding policy yet. Its first task proposes one."
    rules = policy.rules
    network = ["public addresses"] * rules.public_network + [code(host) for host in rules.hosts]
    lines = [
        f"Coding policy of {code(repository.full_name)}:",
        rules_text(rules),
        f"- Set-up reaches: {', '.join(network) or 'only what the operator allows'}",
        f"- Repairs: {rules.repairs} before a push, {rules.github_repairs} of failed GitHub checks",
        f"- A direct request {'starts at once' if rules.start_directly else 'needs approval'}",
        f"- Label that asks for a task: {code(rules.label)}",
    ]
    if repository.is_shared:
        lines.append(f"- Tasks are started by {'any member' if rules.members_may_start else 'admins'}")
    if policy.secret_names:
        also = ", also when it runs on Codex's change" * rules.secrets_for_changes
        lines.append(f"- Secrets for set-up{also}: {', '.join(map(code, policy.secret_names))}")
    if rules.protected_paths:
        lines.append(f"- Also protected: {', '.join(map(code, rules.protected_paths))}")
    return "\n".join(lines)
