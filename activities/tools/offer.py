"""Which tools a model is offered. A small context window gets the core ones, and others as they fit."""

from models.chat.context_window import tokens_of
from models.providers.completions import ToolSpec

_ALWAYS = ("search_code", "read_file", "list_files")
_PREFERRED = (*_ALWAYS, "propose_issue", "propose_task", "find_code")
_WINDOW_TO_TOOLS = 3


def window_needed(tools: tuple[ToolSpec, ...]) -> int:
    """The least context window in which all of them leave room for a conversation."""
    return tokens_of((), tools) * _WINDOW_TO_TOOLS


def tools_within(tools: tuple[ToolSpec, ...], window: int) -> tuple[ToolSpec, ...]:
    if window_needed(tools) <= window:
        return tools
    rank = {name: number for number, name in enumerate(_PREFERRED)}
    chosen, room = set(), window
    for tool in sorted(tools, key=lambda tool: rank.get(tool.name, len(rank))):
        room -= window_needed((tool,))
        if room >= 0 or tool.name in _ALWAYS:
            chosen.add(tool.name)
    return tuple(tool for tool in tools if tool.name in chosen)
