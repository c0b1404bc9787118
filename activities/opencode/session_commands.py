"""The host commands about one session: /model, /agent and /diff."""

from typing import Literal

from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from infra.db.database import Tx
from infra.opencode.folders import unquoted
from models.failures import Problem
from models.opencode.tables import Binding, HostCommand
from models.text.markdown import block, code
from models.text.shorten import counted, cut, cut_line

_BUTTONS = 20
_DIFF_CHARACTERS = 2_000_000
_RECENT_MESSAGES = 200
_EDITING_TOOLS = {"edit", "write", "apply_patch"}


async def model(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        return _choose("model", await link.client.models(), errand, binding)


async def agent(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        return _choose("agent", await link.client.agents(), errand, binding)


def _choose(
    what: Literal["model", "agent"], offered: list[str], errand: HostCommand, binding: Binding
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

    async def change(tx: Tx) -> None:
        if current := await tx.lock(Binding, binding.id):
            setattr(current, what, matches[0])

    return HostCommandResult(f"From the next message on, the {what} is {code(matches[0])}.", change=change)


async def diff(host: Host, _: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        changes = await link.client.changes()
        if changes is None:
            recent = await link.client.messages(link.session_id, _RECENT_MESSAGES)
            edited = {
                use.subject
                for each in recent
                for use in each.tools
                if use.tool in _EDITING_TOOLS and use.state == "completed"
            }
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
