"""The Markdown that shows a turn's work: tool lines, the to-do list and the ends of outputs."""

from collections.abc import Mapping, Sequence

from models.opencode.types import Todo, ToolState, ToolStop, ToolUse
from models.text.markdown import block, code, literal
from models.text.shorten import cut_line

_TODO_LINES = 8
_TODO_MARKS = {"completed": "☑", "in_progress": "▶", "cancelled": "☒"}
_LIVE_LINES = 5
_LIVE_CHARACTERS = 300


def tail(text: str, most: int) -> str:
    """The end of the text, from the start of a line if one is near, with an ellipsis if it was cut."""
    if len(text) <= most:
        return text
    end = text[1 - most :]
    return "…" + (end[at:] if 0 <= (at := end.find("\n")) < most // 2 else end)


def tool_line(use: ToolUse, folder: str, *, has_ended: bool = False) -> str:
    mark, outcome = _outcome(use, has_ended)
    subject = code(cut_line(use.subject.removeprefix(f"{folder}/")))
    return " ".join(
        filter(None, [mark, literal(cut_line(use.tool, 24)), subject, outcome and f"({outcome})"])
    )


def _outcome(use: ToolUse, has_ended: bool) -> tuple[str, str]:
    if use.stop:
        return "⏹" if use.stop is ToolStop.CANCELLED else "✗", use.stop
    if use.is_running:
        return ("⏹", "interrupted") if has_ended else ("⏳", "")
    if use.exit_code:
        return "✗", f"exit {use.exit_code}"
    return "✗" if use.state is ToolState.ERROR else "✓", ""


def checklist(tools: Sequence[ToolUse]) -> list[str]:
    """The latest to-do list. Of a long one, the part around the first item that is not done."""
    todos = next((use.todos for use in reversed(tools) if use.todos is not None), ())
    current = next((index for index, todo in enumerate(todos) if _is_open(todo)), len(todos))
    start = max(0, min(current - 1, len(todos) - _TODO_LINES))
    lines = [
        f"{_TODO_MARKS.get(todo.status, '☐')} {literal(cut_line(todo.content, 60))}"
        for todo in todos[start : start + _TODO_LINES]
    ]
    if len(todos) > _TODO_LINES:
        lines.append(f"{sum(todo.status == 'completed' for todo in todos)} of {len(todos)} done")
    return lines


def _is_open(todo: Todo) -> bool:
    return todo.status not in ("completed", "cancelled")


def subagent_lines(tools: Sequence[ToolUse], steps: Mapping[str, ToolUse], folder: str) -> dict[str, str]:
    """For each running `task` call, by its id, the line of its subagent's latest tool."""
    return {
        use.id: f"↳ {tool_line(step, folder)}"
        for use in tools
        if use.is_running and (step := steps.get(use.subagent_session_id or ""))
    }


def live_output(tools: Sequence[ToolUse]) -> str:
    """The last lines of the command that is running, as a block."""
    running = [use for use in tools if use.tool == "bash" and use.is_running and use.output.strip()]
    if not running:
        return ""
    lines = running[-1].output.rstrip().splitlines()[-_LIVE_LINES:]
    return block(tail("\n".join(lines), _LIVE_CHARACTERS))
