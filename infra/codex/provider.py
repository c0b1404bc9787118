"""Passes one of Codex's calls to the provider. Codex gets a whole reply or none, so none is half paid for."""

from contextlib import suppress
from dataclasses import dataclass

from infra.codex.proxy import ModelRequest
from infra.llm.client import ModelClient
from infra.llm.http import address
from infra.llm.reply import Reply
from infra.llm.responses import ResponsesStream
from models.failures import NotSent, Refused, Uncertain
from models.providers.completions import Endpoint, ModelCause, Progress, Prompt, Usage


@dataclass(frozen=True)
class ModelReply:
    events: bytes
    usage: Usage | None


async def forward(
    client: ModelClient,
    endpoint: Endpoint,
    request: ModelRequest,
    max_output_tokens: int | None = None,
    progress: Progress | None = None,
) -> ModelReply:
    progress = progress or Progress()
    url = address(endpoint.base_url, "responses")
    stream = ResponsesStream(Reply(Prompt(model="", turns=()), None, progress))
    events = bytearray()

    def take(event: str) -> None:
        stream.take(event)
        events.extend(b"data: %s\n\n" % event.replace("\n", " ").encode())

    async with client.http.request(
        url, endpoint.api_key, request.body(max_output_tokens), headers=request.headers
    ) as response:
        progress.accepted = True
        await client.read_events(response, take)
    return ModelReply(bytes(events), stream.completion().usage)


async def lacks_responses_api(client: ModelClient, endpoint: Endpoint) -> bool:
    """Asks with a request that names no model, which every provider that has the API refuses for free."""
    with suppress(NotSent, Uncertain):
        try:
            async with client.http.request(address(endpoint.base_url, "responses"), endpoint.api_key, b"{}"):
                pass
        except Refused as refusal:
            return refusal.cause == ModelCause.NOT_AN_API
    return False
