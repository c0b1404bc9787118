"""Passes one of Codex's calls to the provider. Codex gets a whole reply or none, so none is half paid for."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from infra.codex.proxy import ModelRequest
from infra.llm.client import ModelClient, encode_request
from infra.llm.codex.call import CodexCall, Item
from infra.llm.codex.patch_tool import offer_patch_tool, run_as_command
from infra.llm.codex.translation import is_translated_reasoning, to_items, to_prompt
from infra.llm.dialect import Dialect
from infra.llm.discovery import lacks_model_api
from infra.llm.errors import LimitTooHigh
from infra.llm.http import address
from infra.llm.reply import Reply
from infra.llm.responses import ResponsesStream
from models.chat.runs import RunCause
from models.failures import Refused, Uncertain
from models.providers.completions import Completion, Endpoint, ModelApi, ModelCause, Progress, Prompt, Usage
from models.providers.presets import Preset, preset_at

_TRANSLATION_MAY_HELP = (ModelCause.NOT_AN_API, ModelCause.BAD_REQUEST, ModelCause.UNKNOWN_MODEL)
_FULL_WINDOW = 10**8  # tokens: told this, Codex compacts before its next call
_MOST_CUTS = 4
_NOTES: dict[str, str] = {
    ModelCause.OUTPUT_LIMIT: "Your last reply reached the output limit and was lost. Take a smaller step.",
    ModelCause.MALFORMED_CALL: "Your last tool call was not valid. Give arguments that fit its schema.",
    RunCause.EMPTY_ANSWER: "Your last reply was empty. Go on with the work, or give your final message.",
}


@dataclass(frozen=True)
class ModelReply:
    events: bytes
    usage: Usage | None
    fault: str | None = None  # it was cut at the output limit, or is empty


@dataclass(frozen=True)
class _Output:
    items: list[Item]
    completion: Completion
    ends_turn: bool | None = None


async def forward(
    client: ModelClient,
    endpoint: Endpoint,
    request: ModelRequest,
    max_output_tokens: int | None = None,
    progress: Progress | None = None,
    *,
    thinking: str | None = None,
    fallback_model: str | None = None,
) -> ModelReply:
    """Sends the call as it is where the provider can take it so, and translated everywhere else."""
    progress, model = progress or Progress(), fallback_model or request.model
    call, dialect = CodexCall.parse(request.body(max_output_tokens)), client.dialect(endpoint, model)
    has_our_patch_tool = offer_patch_tool(call)
    output, is_refused_for_good = None, False
    if fallback_model is None and _takes_codex_calls(endpoint, dialect):
        try:
            output = await _pass_on(client, endpoint, dialect, call, request, progress)
        except Refused as refusal:
            may_help = isinstance(refusal, LimitTooHigh) or refusal.cause in _TRANSLATION_MAY_HELP
            if progress.output_bytes or not may_help:
                raise
            is_refused_for_good = not (dialect.is_openai or isinstance(refusal, LimitTooHigh))
            progress.accepted = False
        except Uncertain as failure:
            if failure.cause == ModelCause.SERVER_ERROR and endpoint.api is ModelApi.CHAT:
                client.remember(endpoint, model, dialect.without("responses"))  # for the person's Retry
            raise
    if output is None:
        _simplify(call)
        prompt = to_prompt(call, model, thinking, max_output_tokens)
        completion = await client.complete(endpoint, prompt, progress=progress)
        output = _Output(list(to_items(call, completion.turn)), completion)
        if is_refused_for_good:
            client.remember(endpoint, model, client.dialect(endpoint, model).without("responses"))
    for item in output.items if has_our_patch_tool else ():
        run_as_command(item)
    return _reply(output, request, progress, may_call_tools=any(call.offered()))


async def until_usable(
    request: ModelRequest, send: Callable[[ModelRequest, int], Awaitable[ModelReply]]
) -> bytes:
    """Amends a call that is too long, and gives a bad reply one second try. `send` gets the try's number."""
    number, cuts, was_asked_again = 0, 0, False
    while True:
        try:
            reply = await send(request, number)
            if reply.fault is None or (was_asked_again and reply.fault == RunCause.EMPTY_ANSWER):
                return reply.events
            fault = reply.fault
        except Refused as refusal:
            if refusal.cause not in (*_NOTES, ModelCause.CONTEXT_TOO_LONG, ModelCause.CANNOT_SEE):
                raise
            fault = refusal.cause
        call = CodexCall.parse(request.body(None))
        unchanged = call.as_sent()
        if fault == ModelCause.CONTEXT_TOO_LONG and (cuts := cuts + 1) <= _MOST_CUTS:
            call.cut_results(request.size.tokens(3) // 3)
        elif fault == ModelCause.CANNOT_SEE:
            call.remove_images()
        elif fault in _NOTES and not was_asked_again:
            call.add_note(_NOTES[fault])
            was_asked_again = True
        if call.as_sent() == unchanged:
            raise Refused(fault)
        request, number = request.amended(call.as_sent(), was_cut=cuts > 0), number + 1


async def lacks_responses_api(client: ModelClient, endpoint: Endpoint) -> bool:
    return await lacks_model_api(client.http, endpoint, ModelApi.RESPONSES)


async def cannot_serve_codex(client: ModelClient, endpoint: Endpoint) -> bool:
    """Whether no API that Codex's calls could use answers at the address. Asking is free."""
    lacks_own = await lacks_model_api(client.http, endpoint)
    return lacks_own and (endpoint.api_is_chosen or await lacks_responses_api(client, endpoint))


def _takes_codex_calls(endpoint: Endpoint, dialect: Dialect) -> bool:
    """Whether to send Codex's calls to this provider untranslated.

    Chat is also the default for gateways to OpenAI's models, which work best untranslated.
    """
    if "responses" in dialect.refused or endpoint.api is ModelApi.MESSAGES:
        return False
    if endpoint.api is ModelApi.RESPONSES:
        return True
    may_be_gateway = preset_at(endpoint.base_url) in (Preset.AZURE, Preset.OTHER)
    return may_be_gateway and not endpoint.api_is_chosen and not dialect.is_claude


def _simplify(call: CodexCall) -> None:
    call.gather_instructions()
    call.describe_schema()


async def _pass_on(
    client: ModelClient,
    endpoint: Endpoint,
    dialect: Dialect,
    call: CodexCall,
    request: ModelRequest,
    progress: Progress,
) -> _Output:
    if not dialect.is_gpt:
        _simplify(call)
    body = {name: value for name, value in call.as_sent().items() if name not in dialect.refused}
    if isinstance(call.input, list):
        body["input"] = [item.as_sent() for item in call.input if not is_translated_reasoning(item)]
    reply = Reply(Prompt(model=call.model, turns=()), None, progress)
    stream, url = ResponsesStream(reply), address(endpoint.base_url, "responses")
    async with client.http.request(url, endpoint.api_key, encode_request(body), request.headers) as response:
        progress.accepted = True
        await client.read_reply(response, stream, reply)
        items = [Item.model_validate(item) for item in stream.items]
    return _Output(items, stream.completion(), stream.ends_turn)


def _reply(output: _Output, request: ModelRequest, progress: Progress, *, may_call_tools: bool) -> ModelReply:
    """Builds the reply for Codex, and marks it as faulty if it is cut off or empty.

    Only a compaction offers no tools, and its summary is of use even if it was cut.
    """
    completion, fault = output.completion, None
    is_empty = not (completion.turn.text.strip() or any(item.call_id for item in output.items))
    if completion.truncated and (may_call_tools or is_empty):
        fault = ModelCause.OUTPUT_LIMIT
    usage = completion.usage or request.size.estimate(progress.output_bytes)  # Codex compacts by it
    input_tokens = _FULL_WINDOW if request.was_cut and may_call_tools else usage.input_tokens
    counts = {
        "input_tokens": input_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens},
        "output_tokens": usage.output_tokens,
        "total_tokens": input_tokens + usage.output_tokens,
    }
    ending = {"id": "response", "usage": counts, "end_turn": output.ends_turn}
    events = [
        {"type": "response.created", "response": {"id": "response"}},
        *({"type": "response.output_item.done", "item": item.as_sent()} for item in output.items),
        {"type": "response.incomplete" if fault else "response.completed", "response": ending},
    ]
    stream = b"".join(b"data: %s\n\n" % encode_request(event) for event in events)
    is_silent = is_empty and output.ends_turn is not False
    return ModelReply(stream, completion.usage, fault or (RunCause.EMPTY_ANSWER if is_silent else None))
