"""The ways in which real providers depart from the documented API, at the client."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.model import Quirks, Say, Use, refusals
from demo.model import Usage as Metered
from demo.standin import Answer
from infra.llm.chat import chat_request
from infra.llm.dialect import Dialect
from infra.llm.discovery import discover
from infra.llm.http import address
from infra.llm.reply import ReasoningState, Reply
from models.failures import NotSent, Refused
from models.providers.completions import ModelApi, ModelCause, Progress, Prompt, ToolCall, Turn, Usage
from models.providers.prices import Facts
from tests.llm.talk import TOOLS, Talk


@pytest.fixture
def claude(client, provider):
    provider.quirks = Quirks(apis=("messages",))
    return Talk(client, provider, ModelApi.MESSAGES)


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [
        (refusals.anthropic_overloaded, (NotSent, ModelCause.OVERLOADED)),
        (refusals.gemini_unavailable, (NotSent, ModelCause.OVERLOADED)),
        (refusals.gemini_exhausted, (NotSent, ModelCause.RATE_LIMIT)),
        (refusals.anthropic_no_credit, (Refused, ModelCause.QUOTA)),
        (refusals.groq_tool_use_failed, (Refused, ModelCause.MALFORMED_CALL)),
    ],
)
async def test_a_providers_own_refusal_has_its_true_cause(talk, refusal, expected):
    talk.model.inject(talk.api, refusal())
    assert await talk.failure() == expected
    assert len(talk.model.calls) == 1


async def test_an_output_limit_that_the_balance_cannot_pay_is_lowered_if_that_leaves_an_answer(chat):
    chat.model.quirks = Quirks(affordable_tokens=900)
    await chat.ask(max_output_tokens=16_000)
    assert [call.max_output_tokens for call in chat.model.calls] == [16_000, 900]
    chat.model.quirks = Quirks(affordable_tokens=59)
    assert await chat.failure(max_output_tokens=16_000) == (Refused, ModelCause.QUOTA)


async def test_token_limit_reached_is_an_answer_that_was_cut(chat):
    chat.model.on("why", Say("The first half, and more", error=refusals.TOKEN_LIMIT_IN_STREAM))
    completion = await chat.ask()
    assert completion.truncated and completion.turn.text == "The first half,"


async def test_a_stream_that_ends_properly_needs_no_finish_reason(chat):
    chat.model.quirks = Quirks(omits_finish_reason=True)
    chat.model.on("why", Use("look"), "Done.")
    assert (await chat.until_answer()).text == "Done."


async def test_a_split_emoji_is_joined_and_a_lone_half_is_replaced(talk):
    talk.model.quirks = Quirks(splits_emoji=True)
    talk.model.on("why", "Ship it 🚀 or \ud83d not")
    assert (await talk.ask()).turn.text == "".join(talk.heard) == "Ship it 🚀 or \ufffd not"


@given(st.text(st.characters() | st.sampled_from("🚀\ud83d\ude80")), st.data())
def test_any_text_in_any_pieces_can_be_stored(text, data):
    reply = Reply(Prompt(model="m", turns=()), None, Progress())
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        reply.write(text[start:end])
    reply.add_call(text, text, json.dumps(text))
    reply.finished = True
    stored = reply.completion(ReasoningState(message={"reasoning": text}))
    assert stored == stored.model_validate_json(stored.model_dump_json())
    assert ReasoningState.of(stored.turn).model == "m"


async def test_arguments_that_are_encoded_twice_are_read(talk):
    talk.model.on("why", Use.raw("look", json.dumps(json.dumps({"at": "a"}))))
    assert json.loads((await talk.ask()).turn.tool_calls[0].arguments) == {"at": "a"}


async def test_a_model_whose_tools_need_responses_gets_that_api_from_then_on(chat):
    chat.model.quirks = Quirks(tools_need_responses=True)
    await chat.ask()
    await chat.ask()
    assert [call.api for call in chat.model.calls] == ["chat", "responses", "responses"]


def test_azure_has_responses_outside_a_deployments_address():
    deployment = "https://a.openai.azure.com/openai/deployments/big?api-version=2025-04-01"
    assert address(deployment, "responses") == "https://a.openai.azure.com/openai/v1/responses"


async def test_no_request_carries_more_tools_than_the_provider_takes(talk):
    await talk.ask(tools=[TOOLS[0].model_copy(update={"name": f"tool_{n}"}) for n in range(200)])
    assert len(talk.model.calls[0].tools) == (200 if talk.api is ModelApi.MESSAGES else 128)


async def test_a_final_answer_is_asked_for_without_tools(talk):
    call = Turn(role="assistant", text="", tool_calls=[ToolCall(id="a.b:1", name="look", arguments="{}")])
    await talk.ask(call, Turn(role="tool", text="", tool_call_id="a.b:1"), may_call_tools=False)
    assert talk.model.calls[0].tools == []


async def test_one_models_reasoning_is_not_sent_to_another(talk):
    talk.model.models["other"] = {}
    talk.model.on("why", Say("Hm.", reasoning="a private plan"))
    later = (await talk.ask()).turn, Turn(role="user", text="And?")
    await talk.ask(*later)
    await talk.ask(*later, model="other")
    assert [bool(call.messages[2].thought) for call in talk.model.calls[1:]] == [True, False]


def test_gemini_and_deepseek_get_the_fields_without_which_they_refuse_an_earlier_call():
    turn = Turn(role="assistant", text="", tool_calls=[ToolCall(id="1", name="look", arguments="{}")])

    def sent(host):
        return chat_request(Prompt(model="m", turns=[turn]), Dialect.of(f"https://{host}"))["messages"][0]

    assert "thought_signature" in str(sent("generativelanguage.googleapis.com")["tool_calls"][0])
    assert sent("api.deepseek.com")["reasoning_content"] == ""
    assert sent("example.test").keys() == {"role", "content", "tool_calls"}


async def test_claudes_cache_reads_and_writes_are_counted_within_its_input(claude):
    claude.model.on("why", Say("Done.", usage=Metered(1000, 5, cached_tokens=700, cache_write_tokens=200)))
    expected = Usage(input_tokens=1000, output_tokens=5, cached_tokens=700, cache_write_tokens=200)
    assert (await claude.ask()).usage == expected


async def test_an_older_claude_gets_a_thinking_budget_that_fits_its_output(claude):
    claude.model.quirks = Quirks(thinks_by_budget=True)
    await claude.ask(thinking="high", max_output_tokens=4000)
    await claude.ask(thinking="high", max_output_tokens=500)
    sent = [call.body.get("thinking") for call in claude.model.calls]
    assert sent == [{"type": "adaptive"}, {"type": "enabled", "budget_tokens": 3000}, None]


async def test_thinking_that_claude_disowns_is_left_out(claude):
    claude.model.on("why", Say("Hm.", reasoning="a plan"))
    turn = (await claude.ask()).turn
    said = {"type": "invalid_request_error", "message": "Invalid `signature` in `thinking` block"}
    claude.model.inject("messages", Answer(400, {"type": "error", "error": said}))
    await claude.ask(turn, Turn(role="user", text="And?"))
    assert [bool(call.messages[2].thought) for call in claude.model.calls[1:]] == [True, False]


@pytest.mark.parametrize("path", ["", "/", "/v1"])
async def test_claudes_models_are_listed_with_their_limits(claude, path):
    claude.model.models = {"claude-x": {"max_input_tokens": 200_000, "max_tokens": 64_000}}
    endpoint = claude.endpoint.model_copy(update={"base_url": claude.model.url + path})
    listed = await discover(claude.client.http, endpoint)
    assert listed == {"claude-x": Facts(context_window=200_000, max_output_tokens=64_000)}


async def test_a_connection_to_llama_cpp_is_not_reused(talk):
    talk.model.inject("models", Answer(200, {"data": []}, {"Server": "llama.cpp"}))
    await talk.ask()
    await discover(talk.client.http, talk.endpoint)
    await talk.ask()
    assert [call.headers.get("connection") == "close" for call in talk.model.calls] == [False, True]
