"""The host commands about one session: /model, /agent, /rename, /commands and /diff."""

from collections.abc import Mapping
from typing import Literal

from activities.opencode import inheritance
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from infra.db.database import Tx
from infra.opencode.folders import unquoted
from infra.telegram.client import TOPIC_NAME_LIMIT
from models.failures import CallFailed, Problem
from models.opencode.slash import COMPACT, PASSED_ON, tappable
from models.opencode.tables import Binding, HostCommand
from models.opencode.types import SlashCommand
from models.rows import now
from models.text.markdown import block, code, literal
from models.text.shorten import counted, cut, cut_line, paragraphs

_BUTTONS = 20
_DIFF_CHARACTERS = 2_000_000
_RECENT_MESSAGES = 200
_COMPACT = SlashCommand(name=COMPACT, description="replace the conversation so far with a summary")


async def model(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        await inheritance.catch_up(host, binding, link)
        return _choose("model", await link.client.models(), errand, binding)


async def agent(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        await inheritance.catch_up(host, binding, link)
        models = {each.name: each.model for each in await link.client.agent_details() if each.is_selectable}
    return _choose("agent", list(models), errand, binding, models)


def _choose(
    what: Literal["model", "agent"],
    offered: list[str],
    errand: HostCommand,
    binding: Binding,
    own_models: Mapping[str, str | None] | None = None,  # of the agents that are configured with one
) -> HostCommandResult:
    wanted = unquoted(errand.argument).casefold()
    exact = [
        each for each in offered if wanted in (each.casefold(), each.casefold().partition("/")[2] or None)
    ]
    matches = exact or [each for each in offered if wanted in each.casefold()]
    if not matches:
        raise Problem(f"OpenCode has no {what} like “{cut_line(errand.argument)}”. /{what} lists them.")
    if not wanted or len(matches) > 1:
        present = getattr(binding, what)
        text = f"The {what} is {code(present) if present else 'the one that OpenCode chooses'}. Pick another:"
        if len(matches) > _BUTTONS:
            text += f"\n\nThese are {_BUTTONS} of {len(matches)}. `/{what} PART-OF-A-NAME` narrows them down."
        return HostCommandResult(text, choices=tuple(matches[:_BUTTONS]))

    own_model = (own_models or {}).get(matches[0])

    async def change(tx: Tx) -> None:
        if current := await tx.lock(Binding, binding.id):
            current.model, current.chosen_at = own_model or current.model, now()
            setattr(current, what, matches[0])

    text = f"From the next message on, the {what} is {code(matches[0])}"
    return HostCommandResult(
        text + (f", with its model {code(own_model)}." if own_model else "."), change=change
    )


async def rename(host: Host, command: HostCommand, binding: Binding) -> HostCommandResult:
    title = cut_line(unquoted(command.argument), TOPIC_NAME_LIMIT)
    async with host.reach(binding) as link:
        await link.client.rename(link.session_id, title)
    text = f"The session is now called {literal(title)}."
    if not binding.topic_id:
        return HostCommandResult(text)
    try:
        await host.desk.telegram.rename_topic(binding.address, title)
    except CallFailed:
        text += "" if title == binding.name else " Telegram did not let me rename the topic too."

    async def change(tx: Tx) -> None:
        if current := await tx.lock(Binding, binding.id):
            current.name = title

    return HostCommandResult(text, change=change)


async def list_commands(host: Host, _: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        found = [_COMPACT, *(each for each in await link.client.commands() if each.name != COMPACT)]
    taken = {command.name for command in host.desk.catalog.commands} - PASSED_ON

    def line(command: SlashCommand) -> str:
        name = tappable(command.name)
        call = code(f"/commands {command.name}") if name in taken else literal(f"/{name}")
        return " – ".join(filter(None, [call, literal(cut_line(command.description, 100))]))

    blocks = [
        "\n".join([f"**{heading}**", *lines])
        for heading, are_skills in (("OpenCode's commands", False), ("Skills", True))
        if (lines := [line(each) for each in found if each.is_skill == are_skills])
    ]
    return HostCommandResult(paragraphs(*blocks, "Write any arguments after the name. /help lists my own."))


async def diff(host: Host, _: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        changes = await link.client.changes()
        if changes is None:
            recent = await link.client.messages(link.session_id, _RECENT_MESSAGES)
            edited = {use.subject for each in recent for use in each.tools if use.has_edited}
            return HostCommandResult(_without_git(sorted(filter(None, edited)), binding))
    if not changes:
        return HostCommandResult("Nothing has changed since the last commit.")
    files = "\n".join(f"- {code(each.file)} +{each.additions} −{each.deletions}" for each in changes)
    patch = cut("\n".join(each.patch.rstrip("\n") for each in changes), _DIFF_CHARACTERS)
    return HostCommandResult(
        f"**{counted(len(changes), 'file')} changed**\n\n{files}\n\n{block(patch, 'diff')}"
    )


def _without_git(edited: list[str], binding: Binding) -> str:
    text = "This folder is not a git repository, so there is nothing to compare with."
    files = "\n".join(f"- {code(path.removeprefix(f'{binding.folder}/'))}" for path in edited)
    return f"{text} This session has edited:\n\n{files}" if edited else text
