"""The context window: how large a prompt may grow, and what is cut from a larger one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from models.providers.budgets import InputSize
from models.providers.completions import Prompt, ToolSpec, Turn

_UNKNOWN_WINDOW = 128_000  # a model with less refuses, and the thread then learns its limit
_DEAREST_PROMPT = 64_000  # whatever the model could take: every turn pays for all of it
_BYTES_PER_TOKEN = 3  # about right for code and Chinese, and cautious for English
_LEAST_RESULT = 200
_CUT = "\n[Cut to fit the model's context. Ask for a narrower part if you need it.]"


@dataclass(frozen=True)
class Window:
    limit: int  # tokens of input

    @classmethod
    def of(cls, context_window: int | None, learned: int | None) -> Self:
        """The input limit: the learned one, or four fifths of the window, leaving room for the answer."""
        stated = (context_window or _UNKNOWN_WINDOW) * 4 // 5
        return cls(min(stated, learned or stated))

    @classmethod
    def below(cls, refused: int) -> Self:
        return cls(refused * 2 // 3)

    @property
    def compact_at(self) -> int:
        return min(self.limit, _DEAREST_PROMPT)


def tokens_of(turns: Sequence[Turn], tools: tuple[ToolSpec, ...] = ()) -> int:
    return InputSize.of(Prompt(model="", turns=tuple(turns), tools=tools)).tokens(_BYTES_PER_TOKEN)


def shortened(turns: Sequence[Turn], room: int) -> list[Turn]:
    """Cuts tools' results, the oldest first, until the turns fit or none is left to cut."""
    excess = (tokens_of(turns) - room) * _BYTES_PER_TOKEN
    kept = []
    for turn in turns:
        whole = turn.text.encode(errors="replace") if turn.role == "tool" and excess > 0 else b""
        if len(whole) > _LEAST_RESULT + len(_CUT):
            start = whole[: max(_LEAST_RESULT, len(whole) - excess - len(_CUT))]
            excess -= len(whole) - len(start) - len(_CUT)
            turn = turn.model_copy(update={"text": start.decode(errors="ignore") + _CUT})
        kept.append(turn)
    return kept
