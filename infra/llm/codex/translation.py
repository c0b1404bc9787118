"""Codex's call as a prompt for the model client, and the client's completion as Codex's output items."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pydantic import JsonValue

from infra.llm.codex.call import CodexCall, Item, Part, Tool
from infra.llm.reply import ReasoningState
from models.providers.completions import Image, Prompt, ToolCall, ToolSpec, Turn

# Codex keeps a reasoning item as it is and sends it back, so one can carry any provider's reasoning.
_OURS = "repodesk:"
_TEXT_INPUT: dict[str, JsonValue] = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as plain text."}},
    "required": ["input"],
}


def to_prompt(call: CodexCall, model: str, thinking: str | None, max_output_tokens: int | None) -> Prompt:
    system = [Turn(role="system", text=call.instructions)] if call.instructions else []
    return Prompt(
        model=model,
        turns=(*system, *_turns(call.items)),
        tools=tuple(_spec(namespace, tool) for namespace, tool in call.offered()),
        max_output_tokens=max_output_tokens,
        thinking=thinking,
        cache_key=call.prompt_cache_key,
    )


def to_items(call: CodexCall, turn: Turn) -> Iterator[Item]:
    if turn.reasoning:
        sealed = {"type": "reasoning", "summary": [], "encrypted_content": _OURS + turn.reasoning}
        yield Item.model_validate(sealed)
    if turn.text.strip() or not turn.tool_calls:
        yield Item(type="message", role="assistant", content=[Part(type="output_text", text=turn.text)])
    offered = {_flat_name(namespace, tool.name): (namespace, tool) for namespace, tool in call.offered()}
    for used in turn.tool_calls:
        namespace, tool = offered.get(used.name, (None, Tool(type="function", name=used.name)))
        if tool.type == "custom":
            text = str(json.loads(used.replayable_arguments).get("input", used.arguments))
            item = Item(type="custom_tool_call", call_id=used.id, name=tool.name, input=text)
        else:
            item = Item(type="function_call", call_id=used.id, name=tool.name, arguments=used.arguments)
        if namespace:
            item.namespace = namespace
        yield item


def is_translated_reasoning(item: Item) -> bool:
    return item.type == "reasoning" and (item.encrypted_content or "").startswith(_OURS)


def _flat_name(namespace: str | None, name: str) -> str:
    return name if namespace in (None, "functions") else f"{namespace}__{name}"


def _spec(namespace: str | None, tool: Tool) -> ToolSpec:
    """A Codex tool as a `ToolSpec`. Free-text input, which only OpenAI has, becomes one argument."""
    description, parameters = tool.description or "", tool.parameters or {"type": "object", "properties": {}}
    if tool.type == "custom":
        grammar = (tool.format or {}).get("definition")
        description += "\n\nPut that text in `input`." + (f" Its grammar:\n{grammar}" if grammar else "")
        parameters = _TEXT_INPUT
    return ToolSpec(name=_flat_name(namespace, tool.name), description=description, parameters=parameters)


def _turns(items: list[Item]) -> list[Turn]:
    turns: list[Turn] = []
    images: list[Image] = []  # from results, which can hold none: they follow the last result of their step
    for item in items:
        if images and not item.is_result:
            turns.append(Turn(role="user", text="", images=tuple(images)))
            images.clear()
        if item.is_result:
            images += _images(item)
            text = item.text or ("The image follows." if item.image_urls else "(no output)")
            turns.append(Turn(role="tool", text=text, tool_call_id=item.call_id))
        elif item.type == "message" and item.role != "assistant":
            turns.append(Turn(role="user", text=item.text, images=tuple(_images(item))))
        elif item.type in ("message", "function_call", "custom_tool_call") or is_translated_reasoning(item):
            is_same_reply = turns and turns[-1].role == "assistant"
            turns.append(_extended(turns.pop() if is_same_reply else Turn(role="assistant", text=""), item))
    if images:
        turns.append(Turn(role="user", text="", images=tuple(images)))
    return [turn for turn in turns if turn.text or turn.tool_calls or turn.images]


def _extended(reply: Turn, item: Item) -> Turn:
    if item.type == "reasoning":
        return reply.model_copy(update={"reasoning": _reasoning(item)})
    if item.type == "message":
        return reply.model_copy(update={"text": "\n\n".join(filter(None, [reply.text, item.text]))})
    arguments = json.dumps({"input": item.input}) if item.type == "custom_tool_call" else item.arguments
    name = _flat_name(item.namespace, item.name or "")
    call = ToolCall(id=item.call_id or "", name=name, arguments=arguments or "{}")
    return reply.model_copy(update={"tool_calls": (*reply.tool_calls, call)})


def _reasoning(item: Item) -> str | None:
    """The item's reasoning, only if it holds nothing else.

    It comes from the sandbox, and the provider would fetch an address that was hidden in it.
    """
    text = (item.encrypted_content or "").removeprefix(_OURS)
    with suppress(ValueError):
        if ReasoningState.model_validate_json(text).is_only_reasoning:
            return text
    return None


def _images(item: Item) -> Iterator[Image]:
    for url in item.image_urls:
        media_type, _, data = url.removeprefix("data:").partition(";base64,")
        yield Image(media_type=media_type, base64=data)
