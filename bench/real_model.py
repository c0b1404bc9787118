"""Asks a real server, such as llama.cpp's or Ollama, through each API: a question, then a tool's result.

Run: uv run python -m bench.real_model http://127.0.0.1:8080/v1 MODEL
"""

import asyncio
import sys

from infra.llm.client import ModelClient
from infra.llm.discovery import discover
from models.providers.completions import Endpoint, ModelApi, Prompt, ToolCall, ToolSpec, Turn

TOOL = ToolSpec(
    name="read_file",
    description="Reads a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
QUESTION = (Turn(role="system", text="Be brief."), Turn(role="user", text="What is the capital of France?"))
AFTER_TOOL = (
    *QUESTION,
    Turn(role="assistant", text="", tool_calls=(ToolCall(id="a", name=TOOL.name, arguments='{"path":"a"}'),)),
    Turn(role="tool", text="The capital of France is Paris.", tool_call_id="a"),
)


async def measure(base_url: str, model: str) -> None:
    async with ModelClient() as client:
        for api in ModelApi:
            endpoint = Endpoint.model_validate({"base_url": base_url, "api_key": "", "api": api})
            stated = [facts.context_window for facts in (await discover(client.http, endpoint)).values()]
            print(f"{api}: listed windows {stated}, served {await client.ollama.window(endpoint, model)}")
            for turns, tools in ((QUESTION, ()), (AFTER_TOOL, (TOOL,))):
                prompt = Prompt(
                    model=model, turns=turns, tools=tools, max_output_tokens=32, cache_key="bench"
                )
                done = await client.complete(endpoint, prompt)
                print(f"  {done.turn.text or done.turn.tool_calls!r}, cut: {done.truncated}, {done.usage}")


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:3]))
