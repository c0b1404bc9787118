"""Ways in which real providers depart from OpenAI's API, each off until a test asks for it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quirks:
    refuses: tuple[str, ...] = ()  # parameters that get a 400, such as "store"
    tool_index: Literal["counted", "omitted", "same"] = "counted"  # Gemini omits it, Ollama repeats it
    same_call_id: bool = False
    # Where Chat Completions puts reasoning: DeepSeek, OpenRouter, Gemini, or a <think> block.
    reasoning: Literal["reasoning_content", "reasoning_details", "thought_signature", "inline"] = (
        "reasoning_content"
    )
    blind: bool = False  # refuses images
    omits_usage: bool = False
