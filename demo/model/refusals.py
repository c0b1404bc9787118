"""Errors as real providers send them: to inject as a fault, or as `Say(error=…)` inside a stream."""

from typing import Any

from demo.standin import Answer

OVERLOADED_IN_STREAM: dict[str, object] = {"type": "overloaded_error", "message": "Overloaded"}
TOKEN_LIMIT_IN_STREAM: dict[str, object] = {"code": 400, "message": "Token limit reached"}
TOOL_USE_FAILED: dict[str, object] = {
    "message": "Tool call validation failed: parameters for tool read_file did not match schema",
    "type": "invalid_request_error",
    "code": "tool_use_failed",
    "failed_generation": '{"name": "read_file", "arguments": {"file": "context_length.py"}}',
}


def anthropic_overloaded(**when: Any) -> Answer:
    return Answer(529, {"type": "error", "error": OVERLOADED_IN_STREAM}, **when)


def anthropic_no_credit(**when: Any) -> Answer:
    said = "Your credit balance is too low to access the Anthropic API."
    return Answer(400, {"type": "error", "error": {"type": "invalid_request_error", "message": said}}, **when)


def gemini_unavailable(**when: Any) -> Answer:
    said = "The model is overloaded. Please try again later."
    return Answer(503, [{"error": {"code": 503, "message": said, "status": "UNAVAILABLE"}}], **when)


def gemini_exhausted(**when: Any) -> Answer:
    said = "Resource has been exhausted (e.g. check quota)."
    return Answer(429, [{"error": {"code": 429, "message": said, "status": "RESOURCE_EXHAUSTED"}}], **when)


def groq_tool_use_failed(**when: Any) -> Answer:
    return Answer(400, {"error": TOOL_USE_FAILED}, **when)
