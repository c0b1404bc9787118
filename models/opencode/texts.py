"""The Markdown of OpenCode's cards. Each fits one message, and what OpenCode or a model wrote stays text."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from models.opencode.types import Permission, Question, Questions, ToolState, ToolUse, Transcript
from models.telegram.types import Address
from models.text.markdown import block, code, link, literal
from models.text.shorten import counted, cut, cut_line

CARD_TOOL_LINES = 8
OUTPUT_PREVIEW = 300
# Characters. One can take two of the 4,096 UTF-16 units in a message.
_LIVE_TEXT = 900
_SUMMARY_TOOL_LINES = 16
_DETAIL = 1200
_DIFF_PREAMBLE = re.compile(r"\AIndex: .*\n=+\n")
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


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def tool_lines(tools: Sequence[ToolUse], folder: str, limit: int) -> list[str]:
    lines = [literal(f"+{len(tools) - limit} more")] if len(tools) > limit else []
    return lines + [_tool_line(use, folder) for use in tools[-limit:]]


def _tool_line(use: ToolUse, folder: str) -> str:
    subject = cut_line(use.subject.removeprefix(f"{folder}/"))
    return f"{_MARKS[use.state]} {literal(cut_line(use.tool, 24))} {code(subject)}".rstrip()


def progress_card(
    tools: Sequence[ToolUse], folder: str, seconds: float, *, note: str | None = None, live_text: str = ""
) -> str:
    lines = [f"**Working…** {duration(seconds)}", *tool_lines(tools, folder, CARD_TOOL_LINES)]
    if note:
        lines.append(literal(cut_line(note, 160)))
    if text := live_text.strip():
        lines += ["", literal(text if len(text) <= _LIVE_TEXT else "…" + text[-_LIVE_TEXT:])]
    return "\n".join(lines)


def footer(transcript: Transcript, seconds: float) -> str:
    tools, tokens = counted(len(transcript.tools), "tool"), counted(transcript.tokens, "token")
    return f"{tools} · {duration(seconds)} · {tokens}"


def tool_summary(transcript: Transcript, folder: str, seconds: float, *, full: bool) -> str:
    """A turn's tool lines and its last output. Only the full form can outgrow a message."""
    limit = len(transcript.tools) if full else _SUMMARY_TOOL_LINES
    blocks = ["\n".join(tool_lines(transcript.tools, folder, limit))]
    if output := last_output(transcript):
        blocks.append(block(output if full else cut(output, OUTPUT_PREVIEW)))
    return "\n\n".join(filter(None, [*blocks, footer(transcript, seconds)]))


def last_output(transcript: Transcript) -> str:
    """What a person wants to see for themselves: what the last command printed, or why a tool failed."""
    shown = [use for use in transcript.tools if use.tool == "bash" or use.state is ToolState.ERROR]
    return shown[-1].output.strip() if shown else ""


def permission_card(request: Permission, *, from_subagent: bool, is_open: bool) -> str:
    wish = _WISHES.get(request.kind, f"use {cut_line(request.kind, 40)}")
    blocks = [f"**{'A subagent' if from_subagent else 'OpenCode'} asks to {literal(wish)}**"]
    blocks.append(block(cut(wanted(request), _DETAIL), "diff" if request.kind == "edit" else ""))
    if is_cut(request):
        blocks.append("This is only the start. The whole request is above.")
    if request.always and is_open:
        blocks.append(f"Always allows {code(cut_line(', '.join(request.always), 200))} until OpenCode stops.")
    return "\n\n".join(blocks)


def wanted(request: Permission) -> str:
    """The command or the diff, or else the paths and addresses."""
    if request.kind == "edit" and request.detail:
        return _DIFF_PREAMBLE.sub("", request.detail)
    return request.detail or "\n".join(request.patterns) or "*"


def is_cut(request: Permission) -> bool:
    return len(wanted(request)) > _DETAIL


def question_card(question: Question, position: int, total: int) -> str:
    heading = "**OpenCode asks**" + (f" ({position + 1} of {total})" if total > 1 else "")
    room = 1000 // max(1, len(question.options))
    options = [
        "• " + literal(cut_line(f"{option.label}: {option.description}", max(room, 2)))
        for option in question.options
        if option.description
    ]
    hint = "Choose any, then Done." if question.multiple else ""
    if question.custom:
        hint += " Or type an answer." if question.options else " Type your answer."
    blocks = [heading, literal(cut(question.question, 800)), "\n".join(options), hint.strip()]
    return "\n\n".join(filter(None, blocks))


def answered_card(request: Questions, answers: Sequence[Sequence[str]]) -> str:
    lines = ["**OpenCode asked**"]
    for question, answer in zip_longest(request.questions[:6], answers[:6]):
        lines.append(literal(cut_line(question.question, 150)))
        if answer:
            lines.append(literal("→ " + cut_line(", ".join(answer), 150)))
    return "\n".join(lines)


def topic_url(address: Address) -> str:
    return f"https://t.me/c/{str(address.chat_id).removeprefix('-100')}/{address.topic_id or 1}"


def topic_link(name: str, address: Address) -> str:
    return literal(name) if address.is_private else link(name, topic_url(address))
