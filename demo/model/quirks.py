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
    apis: tuple[str, ...] = ("chat", "responses", "messages")  # the others get a 404
    omits_finish_reason: bool = False  # Snowflake
    splits_emoji: bool = False  # a surrogate pair comes in two chunks
    caches: bool = False  # reports what a prompt cache would have read and written
    affordable_tokens: int | None = None  # OpenRouter refuses an output limit that the balance cannot pay
    tools_need_responses: bool = False  # GPT-5.4 and later, also at Azure
    wants_all_reasoning: bool = False  # DeepSeek: that of earlier questions' tool calls too
    thinks_by_budget: bool = False  # Claude before 4.6 has no adaptive thinking
    enforces_schema: bool = False  # Ollama, from the first token, so that no tool can be called
