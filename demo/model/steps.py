"""The words in which a script tells the stand-in what to answer."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from inspect import isawaitable
from typing import Self, TypeAlias

from demo.model.calls import Call, Usage


class Use:
    """A tool call."""

    def __init__(self, tool: str, /, **arguments: object) -> None:
        self.tool = tool
        self.arguments = json.dumps(arguments)

    @classmethod
    def raw(cls, tool: str, arguments: str) -> Self:
        """With arguments exactly as given: malformed JSON, or the input of a free-form tool."""
        use = cls(tool)
        use.arguments = arguments
        return use


@dataclass(frozen=True)
class Say:
    text: str = ""
    _: KW_ONLY
    uses: Sequence[Use] = ()
    reasoning: str = ""  # must come back with the results of `uses`
    delay: float = 0  # seconds before the first word
    pace: float = 0  # seconds between words
    gate: asyncio.Event | None = None  # the stream pauses half-way until this is set
    cut: bool = False  # the stream ends half-way, without its finish marker
    error: dict[str, object] | None = None  # reported half-way, under HTTP 200
    usage: Usage | None = None  # reported instead of the metered usage


Step: TypeAlias = "str | Say | Use | Sequence[str | Say | Use] | Callable[[Call], Step | Awaitable[Step]]"


async def resolve(step: Step, call: Call) -> Say:
    while callable(step):
        outcome = step(call)
        step = await outcome if isawaitable(outcome) else outcome
    parts = [step] if isinstance(step, str | Say | Use) else step
    words = next((part for part in parts if not isinstance(part, Use)), "")
    say = Say(words) if isinstance(words, str) else words
    return replace(say, uses=[*say.uses, *(part for part in parts if isinstance(part, Use))])
