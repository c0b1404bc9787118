"""The prompt for memory extraction, and the validation of the model's reply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, ValidationError

from activities.chat.history import ending_of
from models.chat.runs import Round
from models.frozen import Frozen
from models.memory.tables import Note, NoteText
from models.providers.completions import Turn
from models.text.shorten import clip

_INSTRUCTIONS = Turn(
    role="system", text=Path(__file__).with_name("extraction.md").read_text(encoding="utf-8")
)
_MOST_FINDINGS = 12
_TRANSCRIPT = 20_000  # characters, shared among the rounds
_KNOWN = 6000


class Finding(Frozen):
    kind: Literal["fact", "decision", "todo"] = "fact"
    text: NoteText
    sources: tuple[int, ...] = Field(min_length=1)
    replaces: tuple[str, ...] = ()


class _Reply(Frozen):
    memories: tuple[JsonValue, ...]


def prompt_for(rounds: Sequence[Round], known: Sequence[Note]) -> tuple[Turn, Turn]:
    """The extraction prompt. It has only the person's own words, without their files and forwards."""
    share, room = _TRANSCRIPT // len(rounds), _KNOWN
    remembered = [note.line for note in known if (room := room - len(note.line)) >= 0]
    exchanges = [
        f"[{number}] {each.question.byline}: {clip(each.question.text, share * 2 // 3)}\n"
        f"Assistant: {clip(ending_of(each), min(share // 3, 1000))}"
        for number, each in enumerate(rounds, 1)
    ]
    parts = ["Remembered:\n" + ("\n".join(remembered) or "Nothing yet."), "Exchanges:", *exchanges]
    return _INSTRUCTIONS, Turn(role="user", text="\n\n".join(parts))


def findings_in(reply: str, rounds: int) -> list[Finding]:
    """Parses the model's reply, ignoring text around the JSON. Invalid or unsourced findings are dropped."""
    try:
        entries = _Reply.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1]).memories
    except ValidationError:
        return []
    found = [finding for entry in entries[:_MOST_FINDINGS] if (finding := _finding(entry))]
    return [finding for finding in found if all(1 <= number <= rounds for number in finding.sources)]


def _finding(entry: JsonValue) -> Finding | None:
    try:
        return Finding.model_validate(entry)
    except ValidationError:
        return None
