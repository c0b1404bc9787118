"""The Markdown of OpenCode's cards. Each fits one message, and what OpenCode or a model wrote stays text."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from models.opencode.activity import checklist, live_output, subagent_lines, tail, tool_line
from models.opencode.permissions import WRITING_KINDS
from models.opencode.types import (
    Exchange,
    Permission,
    Question,
    Questions,
    ToolState,
    ToolStop,
    ToolUse,
    Transcript,
)
from models.telegram.types import Address
from models.text.markdown import block, code, link, literal, quote
from models.text.shorten import clip, counted, cut, cut_line, paragraphs

CARD_TOOL_LINES = 8
OUTPUT_PREVIEW = 300
# Characters. One can take two of the 4,096 UTF-16 units in a message.
_LIVE_TEXT = 900
_SUMMARY_TOOL_LINES = 12
_DETAIL = 1200
_ONE_MESSAGE = 4000  # UTF-16 units
_DIFF_PREAMBLE = re.compile(r"\AIndex: .*\n=+\n")
_EVERYTHING = {
    "bash": "every command",
    "edit": "every edit of any file in the project",
    "read": "reading any file in the project",
    "webfetch": "fetching any web page",
    "websearch": "every web search",
}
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
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)} days"
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def tool_lines(
    tools: Sequence[ToolUse],
    folder: str,
    limit: int,
    *,
    has_ended: bool = False,
    below: Mapping[str, str] | None = None,  # a further line for a tool, by its id
) -> list[str]:
    lines = [literal(f"+{len(tools) - limit} more")] if len(tools) > limit else []
    for use in tools[-limit:]:
        lines += filter(None, [tool_line(use, folder, has_ended=has_ended), (below or {}).get(use.id)])
    return lines


def progress_card(
    tools: Sequence[ToolUse],
    folder: str,
    seconds: float,
    *,
    note: str | None = None,
    live_text: str = "",
    subagent_steps: Mapping[str, ToolUse] | None = None,  # the latest tool of each, by its session
) -> str:
    heading = f"**Working…** {duration(seconds)}"
    if todos := checklist(tools):
        heading = "\n".join([heading, *todos, ""])
    shown = [use for use in tools if use.tool != "todowrite"]
    below = subagent_lines(shown, subagent_steps or {}, folder)
    ending = [live_output(shown), literal(cut_line(note or "", 160))]
    for limit, room in ((CARD_TOOL_LINES, _LIVE_TEXT), (4, _LIVE_TEXT // 3), (1, 0)):
        work = "\n".join(filter(None, [heading, *tool_lines(shown, folder, limit, below=below), *ending]))
        card = paragraphs(work.rstrip(), literal(tail(live_text.strip(), room)) if room else "")
        if fits_one_message(card):
            break
    return card


def fits_one_message(markdown: str) -> bool:
    """Whether it fits one message, judged by the Markdown, which is never shorter than what it shows."""
    return len(markdown.encode("utf-16-le", "replace")) // 2 <= _ONE_MESSAGE


def footer(transcript: Transcript, seconds: float) -> str:
    facts = [counted(len(transcript.tools), "tool"), duration(seconds)]
    if call := transcript.last_model_call:
        window = transcript.context_window
        share = f"{call.tokens / window:.0%} of {window:,}" if window else "limit unknown"
        facts += [cut_line(call.agent or "", 30), cut_line(call.model or "", 60)]
        facts.append(f"context {counted(call.tokens, 'token')} ({share})")
    facts.append(f"${transcript.cost:.{4 if 0 < transcript.cost < 0.1 else 2}f}")
    return literal(" · ".join(filter(None, facts)))


def tool_summary(transcript: Transcript, folder: str, seconds: float, *, full: bool) -> str:
    """A turn's tool lines and the end of its last output.

    The full form adds what the model said between its steps. Only that form can outgrow a message.
    """
    output = last_output(transcript)
    if full:
        blocks = [*_narrated_steps(transcript, folder), output and block(output)]
    else:
        lines = tool_lines(transcript.tools, folder, _SUMMARY_TOOL_LINES, has_ended=True)
        blocks = ["\n".join(lines), output and block(tail(output, OUTPUT_PREVIEW))]
    return paragraphs(*blocks, footer(transcript, seconds))


def _narrated_steps(transcript: Transcript, folder: str) -> list[str]:
    concluding = {step.id for step in transcript.concluding_steps}
    blocks = [""]
    for step in transcript.steps:
        if step.text and not step.housekeeping and step.id not in concluding:
            blocks += [quote(step.text), ""]
        lines = [tool_line(use, folder, has_ended=True) for use in step.tools]
        blocks[-1] = "\n".join(filter(None, [blocks[-1], *lines]))
    return blocks


def last_output(transcript: Transcript) -> str:
    """What the last command printed, or why a tool failed."""
    shown = [use for use in transcript.tools if use.tool == "bash" or use.state is ToolState.ERROR]
    return shown[-1].output.strip() if shown and shown[-1].stop is not ToolStop.DENIED else ""


def last_exchange(exchange: Exchange) -> str:
    answer = exchange.transcript.conclusion
    asked = f"**Last asked**\n{quote(cut(exchange.prompt.text, 300) or '…')}"
    return paragraphs(asked, answer and f"**Answered**\n{quote(clip(answer, 800))}")


def permission_card(request: Permission, *, from_subagent: bool, is_open: bool, in_plan: bool = False) -> str:
    wish = _WISHES.get(request.kind, f"use {cut_line(request.kind, 40)}")
    blocks = [f"**{'A subagent' if from_subagent else 'OpenCode'} asks to {literal(wish)}**"]
    blocks.append(block(cut(wanted(request), _DETAIL), "diff" if request.kind == "edit" else ""))
    if is_cut(request):
        blocks.append("This is only the start. The whole request is above.")
    if is_open:
        blocks.append(f"{_about_always(request, in_plan)} To deny it with a reason, reply to this.".strip())
    return "\n\n".join(blocks)


def _about_always(request: Permission, in_plan: bool) -> str:
    if in_plan and request.kind in WRITING_KINDS:
        return "This turn is in Plan: allow it only if it changes nothing."
    if not request.always:
        return ""
    covered = allowed_by(request.kind, request.always)
    return f"Always allows {covered} in this topic's session, until you revoke it in /session."


def allowed_by(kind: str, patterns: Sequence[str]) -> str:
    if "*" in patterns:
        return _EVERYTHING.get(kind, f"every use of {literal(cut_line(kind, 40))}")
    listed = code(cut_line(", ".join(patterns), 200))
    return listed if kind == "bash" else f"{listed} ({literal(cut_line(kind, 40))})"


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
