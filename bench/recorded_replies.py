"""Plays real providers' recorded replies to the model client, and counts those that it reads.

Run: uv run python -m bench.recorded_replies FOLDER

FOLDER holds VCR cassettes, such as `tests/models` in pydantic/pydantic-ai. A reply counts as read only if the
client returns a completion with the text and the tool calls that a plain search of the recording finds.
"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from aiohttp import web

from demo.standin import StandIn
from infra.llm.client import ModelClient
from models.failures import CallFailed
from models.providers.completions import Completion, Endpoint, ModelApi, Prompt, Turn

GOAL = 0.99
_CALL_TYPES = ("tool_use", "function_call")


@dataclass(frozen=True)
class Recording:
    name: str
    host: str
    api: ModelApi
    status: int
    body: str

    @property
    def is_stream(self) -> bool:
        return not self.body.lstrip().startswith(("{", "["))

    @property
    def events(self) -> list[Any]:
        lines = [line[5:] for line in self.body.splitlines() if line.startswith("data:") and "{" in line]
        return [json.loads(each) for each in (lines if self.is_stream else [self.body])]

    @property
    def is_success(self) -> bool:
        """Neither an error, nor a background job that has no result yet."""
        return self.status == 200 and not any(
            event.get("error") or event.get("status") in ("queued", "in_progress") for event in self.events
        )


def recordings(folder: Path) -> Iterator[Recording]:
    for path in sorted(folder.rglob("*.yaml")):
        text = path.read_text()
        if not any(f"/{api.path}" in text for api in ModelApi):
            continue
        for interaction in yaml.load(text, yaml.CSafeLoader).get("interactions", ()):
            url, response = urlsplit(interaction["request"]["uri"]), interaction["response"]
            api = next((api for api in ModelApi if url.path.endswith(f"/{api.path}")), None)
            raw = response.get("body", {}).get("string") or json.dumps(
                response.get("parsed_body"), default=str
            )
            if api and interaction["request"]["method"] == "POST":
                body = raw.decode(errors="replace") if isinstance(raw, bytes) else raw
                yield Recording(path.stem, url.netloc, api, response["status"]["code"], body)


def expected(recording: Recording) -> tuple[str, list[str]]:
    """The reply's text and the names of its tool calls, found without the client's code."""
    parts: list[dict[str, Any]] = []
    for event in recording.events:
        if recording.api is ModelApi.CHAT:
            said = next((c.get("delta") or c.get("message") or {} for c in event.get("choices") or ()), {})
            content = said.get("content") or said.get("refusal") or ""
            parts += [{"text": content}] if isinstance(content, str) else content
            parts += [{"type": "tool_use", **(c.get("function") or {})} for c in said.get("tool_calls") or ()]
        elif recording.api is ModelApi.MESSAGES:
            parts += [*event.get("content", ()), event.get("content_block", {}), event.get("delta", {})]
        else:
            is_done = event.get("type") == "response.output_item.done"
            for item in [event["item"]] if is_done else event.get("output") or ():
                parts += item["content"] if item["type"] == "message" else [item]
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    names = [part["name"] for part in parts if part.get("type") in _CALL_TYPES and part.get("name")]
    return text.rpartition("</think>")[2], names


def difference(recording: Recording, completion: Completion) -> str | None:
    text, names = expected(recording)
    if "".join(text.split()) != "".join(completion.turn.text.split()):
        return "other text"
    return None if names == [call.name for call in completion.turn.tool_calls] else "other tool calls"


async def measure(folder: Path) -> bool:
    server, playing = StandIn(), []

    async def play(_: web.Request) -> web.Response:
        kind = "text/event-stream" if playing[-1].is_stream else "application/json"
        return web.Response(text=playing[-1].body, status=playing[-1].status, content_type=kind)

    server.app.router.add_post("/{path:.*}", play)
    prompt = Prompt(model="recorded", turns=(Turn(role="user", text="Go on."),))
    read, total, refusals = Counter[str](), Counter[str](), Counter[str]()
    async with server, ModelClient() as client:
        for recording in recordings(folder):
            playing[:] = [recording]
            endpoint = Endpoint.model_validate({"base_url": server.url, "api_key": "", "api": recording.api})
            try:
                fault = difference(recording, await client.complete(endpoint, prompt))
            except CallFailed as failure:
                fault = f"{type(failure).__name__} {failure.cause}"
            if not recording.is_success:
                refusals[f"{recording.host} {recording.status}: {fault or 'read as a reply'}"] += 1
                continue
            total[place := f"{recording.host} {recording.api}"] += 1
            read[place] += fault is None
            if fault:
                print(f"not read: {recording.name} ({place}): {fault}")
    print(*(f"{read[place]:4} of {count:4}  {place}" for place, count in total.most_common()), sep="\n")
    print(
        "Errors and unfinished jobs:", *(f"{n:4}  {each}" for each, n in sorted(refusals.items())), sep="\n"
    )
    share = read.total() / (total.total() or 1)
    print(f"Read {read.total()} of {total.total()} successful replies: {share:.1%}")
    return share >= GOAL


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(measure(Path(sys.argv[1]))) else 1)
