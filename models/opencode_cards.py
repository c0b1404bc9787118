"""The Markdown of OpenCode's cards. Each fits one message, and what OpenCode or a model wrote stays text."""

from collections.abc import Sequence

from models.markdown import block, code, literal
from models.opencode import Permission, Question, ToolState, ToolUse, Transcript

CARD_TOOL_LINES = 8
OUTPUT_PREVIEW = 300
# Characters. One can take two of the 4,096 UTF-16 units in a message.
_SUBJECT = 80
_LIVE_TEXT = 1000
_SUMMARY_TOOL_LINES = 15
_FULL_OUTPUT = 1800
_DETAIL = 1200
_MARKS = {ToolState.PENDING: "⏳", ToolState.RUNNING: "⏳", ToolState.COMPLETED: "✓", ToolState.ERROR: "✗"}
_WISHES = {
    "bash": "run a command",
    "edit": "edit a file",
    "read": "read a file",
    "webfetch": "fetch a web page",
    "websearch": "search the web",
    "external_directory": "work outside the project folder",
    "doom_loop": "repeat the same call again",
}


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = _SUBJECT) -> str:
    return clipped(" ".join(text.split()), limit)


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tool_lines(tools: Sequence[ToolUse], folder: str, limit: int) -> list[str]:
    lines = [literal(f"+{len(tools) - limit} more")] if len(tools) > limit else []
    return lines + [_tool_line(use, folder) for use in tools[-limit:]]


def _tool_line(use: ToolUse, folder: str) -> str:
    subject = one_line(use.subject.removeprefix(f"{folder}/"))
    return f"{_MARKS[use.state]} {literal(one_line(use.tool, 24))} {code(subject)}".rstrip()


def progress_card(
    tools: Sequence[ToolUse], folder: str, seconds: float, *, note: str | None = None, live_text: str = ""
) -> str:
    lines = [f"**Working…** {duration(seconds)}", *tool_lines(tools, folder, CARD_TOOL_LINES)]
    if note:
        lines.append(literal(one_line(note, 120)))
    if text := live_text.strip():
        lines += ["", literal(text if len(text) <= _LIVE_TEXT else "…" + text[-_LIVE_TEXT:])]
    return "\n".join(lines)


def footer(transcript: Transcript, seconds: float) -> str:
    tools, tokens = counted(len(transcript.tools), "tool"), counted(transcript.tokens, "token")
    return f"{tools} · {duration(seconds)} · {tokens}"


def tool_summary(transcript: Transcript, folder: str, seconds: float) -> str:
    """Every tool line of a turn, then the start of the last command's output."""
    blocks = ["\n".join(tool_lines(transcript.tools, folder, len(transcript.tools)))]
    if output := last_output(transcript):
        blocks.append(block(clipped(output, OUTPUT_PREVIEW)))
    return "\n\n".join([*blocks, footer(transcript, seconds)])


def last_output(transcript: Transcript) -> str:
    """What a person wants to see for themselves: what the last command printed, or why a tool failed."""
    shown = [use for use in transcript.tools if use.tool == "bash" or use.state is ToolState.ERROR]
    return shown[-1].output.strip() if shown else ""


def permission_card(request: Permission, *, from_subagent: bool) -> str:
    wish = _WISHES.get(request.kind, f"use {one_line(request.kind, 40)}")
    blocks = [f"**{'A subagent' if from_subagent else 'OpenCode'} asks to {literal(wish)}**"]
    if request.kind != "bash" or not request.detail:
        blocks.append(block(clipped("\n".join(request.patterns), 300) or "*"))
    if request.detail:
        blocks.append(block(clipped(request.detail, _DETAIL), "diff" if request.kind == "edit" else ""))
    if is_cut(request):
        blocks.append("This is only the start: the whole request is in the file above.")
    if request.always:
        blocks.append(f"Always allows {code(one_line(', '.join(request.always), 200))} until OpenCode stops.")
    return "\n\n".join(blocks)


def is_cut(request: Permission) -> bool:
    """Nobody should have to approve a command whose end they cannot see."""
    patterns_are_shown = request.kind != "bash" or not request.detail
    return len(request.detail) > _DETAIL or (patterns_are_shown and len("\n".join(request.patterns)) > 300)


def question_card(question: Question, position: int, total: int) -> str:
    heading = "**OpenCode asks**" + (f" ({position + 1} of {total})" if total > 1 else "")
    room = 1000 // max(1, len(question.options))
    options = [
        "• " + literal(one_line(f"{option.label}: {option.description}", max(room, 2)))
        for option in question.options
        if option.description
    ]
    hint = "Choose any, then Done." if question.multiple else ""
    if question.custom:
        hint += " Or type an answer." if question.options else " Type your answer."
    blocks = [heading, literal(clipped(question.question, 800)), "\n".join(options), hint.strip()]
    return "\n\n".join(filter(None, blocks))
