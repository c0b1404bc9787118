import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from demo.model import ModelStandIn, Quirks, Say, Use, refusals
from demo.model import Usage as Metered
from demo.standin import Answer, Fault, HangUp, Hold
from infra.llm.client import ModelClient
from infra.llm.reply import AnswerText
from models.failures import NotSent, Refused, Uncertain
from models.providers.completions import (
    Endpoint,
    Image,
    ModelApi,
    ModelCause,
    Progress,
    Prompt,
    Turn,
    Usage,
)
from tests.llm.talk import Talk


class Raw(Fault):
    def __init__(self, text, content_type="text/event-stream"):
        super().__init__()
        self.text, self.content_type = text, content_type

    async def strike(self, request):
        return web.Response(text=self.text, content_type=self.content_type)


async def test_an_answer_is_streamed_and_its_usage_reported(talk):
    talk.model.on("why", Say("Because of 🦆 reasons.", usage=Metered(100, 7, cached_tokens=60)))
    completion = await talk.ask()
    assert talk.heard == ["Because", " of", " 🦆", " reasons."]
    assert completion.turn == Turn(role="assistant", text="Because of 🦆 reasons.")
    assert completion.usage == Usage(input_tokens=100, cached_tokens=60, output_tokens=7)
    assert talk.model.calls[0].body.get("store") is (None if talk.api is ModelApi.MESSAGES else False)


async def test_missing_usage_is_not_taken_for_zero(talk):
    talk.model.quirks = Quirks(omits_usage=True)
    assert (await talk.ask()).usage is None


async def test_an_answer_that_reaches_the_output_limit_says_so(talk):
    talk.model.on("why", "word " * 100)
    completion = await talk.ask(max_output_tokens=20)
    assert completion.truncated and completion.usage.output_tokens == 20


async def test_images_and_the_thinking_level_reach_the_provider(talk):
    await talk.ask(images=[Image(media_type="image/png", base64="AAAA")], thinking="high")
    [call] = talk.model.calls
    assert call.images == ["data:image/png;base64,AAAA"]
    nested = call.body.get("reasoning") or call.body.get("output_config")
    assert call.body.get("reasoning_effort") == "high" or nested == {"effort": "high"}


async def test_a_model_that_cannot_see_is_told_apart(talk):
    talk.model.quirks = Quirks(blind=True)
    images = [Image(media_type="image/png", base64="AAAA")]
    assert await talk.failure(images=images) == (Refused, ModelCause.CANNOT_SEE)


@pytest.mark.parametrize("index", ["counted", "omitted", "same"])
@pytest.mark.parametrize("same_id", [False, True])
async def test_parallel_tool_calls_stay_apart_however_they_are_numbered(talk, index, same_id):
    talk.model.quirks = Quirks(tool_index=index, same_call_id=same_id)
    talk.model.on("why", [Use("look", at="a b"), Use("look", at="c")], Use("look", at="d"), "Done.")
    assert (await talk.until_answer()).text == "Done."
    assert [json.loads(result)["at"] for result in talk.model.calls[-1].tool_results] == ["a b", "c", "d"]


@pytest.mark.parametrize("style", ["reasoning_content", "reasoning_details", "thought_signature", "inline"])
async def test_reasoning_goes_back_to_the_provider_and_never_to_the_reader(talk, style):
    talk.model.quirks = Quirks(reasoning=style)
    talk.model.on("why", Say(reasoning="a private plan", uses=[Use("look")]), Say("Done.", reasoning="more"))
    assert (await talk.until_answer()).text == "".join(talk.heard) == "Done."

    turn = (await talk.ask()).turn
    result = Turn(role="tool", text="", tool_call_id=turn.tool_calls[0].id)
    with pytest.raises(Refused):
        await talk.ask(turn.model_copy(update={"reasoning": None}), result)


async def test_malformed_arguments_reach_the_tool_but_do_not_poison_the_conversation(talk):
    talk.model.on("why", Use.raw("look", '{"at": '), "Done.")
    await talk.until_answer()
    assert talk.model.calls[-1].exchanges == [("look", "{}", '{"at":')]


@given(
    st.sampled_from(["", "<think>a </ b</think>\n", " <thought>\n</thought>"]),
    st.text("<think>/ a"),
    st.data(),
)
def test_a_think_block_is_removed_wherever_the_stream_is_split(block, tail, data):
    whole = f"{block}x{tail}"
    cuts = sorted(data.draw(st.lists(st.integers(0, len(whole)))))
    answer = AnswerText()
    shown = [answer.feed(whole[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert "".join(shown) + answer.rest() == f"x{tail}"
    assert "".join(answer.thought) == block.strip()


async def test_the_same_prompt_is_the_same_bytes_so_the_provider_can_cache_it(talk):
    await talk.ask()
    await talk.ask()
    assert talk.model.calls[0].raw == talk.model.calls[1].raw


async def test_a_refused_optional_parameter_is_left_out_from_then_on(chat):
    chat.model.quirks = Quirks(refuses=("store", "stream_options", "max_tokens"))
    await chat.ask(max_output_tokens=500)
    await chat.ask(max_output_tokens=500)
    assert [bool(call.refused) for call in chat.model.calls] == [True, True, True, False, False]
    assert chat.model.calls[-1].body["max_completion_tokens"] == 500


async def test_a_refusal_that_only_mentions_a_parameter_does_not_turn_it_off(chat):
    chat.model.inject("chat", Answer(400, {"error": {"message": "Invalid schema for 'store'."}}, times=2))
    assert await chat.failure() == (Refused, ModelCause.BAD_REQUEST)
    await chat.ask()
    assert chat.model.calls[-1].body["store"] is False


async def test_a_stream_without_its_finish_marker_is_never_an_answer(talk):
    talk.model.on("why", Say("Half of an answer", cut=True))
    assert await talk.failure() == (Uncertain, ModelCause.CUT_SHORT)


@pytest.mark.parametrize(
    ("text", "error", "expected"),
    [
        ("", {"code": 429, "message": "Slow down"}, (NotSent, ModelCause.RATE_LIMIT)),
        ("", {"code": "context_length_exceeded"}, (Refused, ModelCause.CONTEXT_TOO_LONG)),
        ("", refusals.OVERLOADED_IN_STREAM, (NotSent, ModelCause.OVERLOADED)),
        ("Some words", refusals.OVERLOADED_IN_STREAM, (Uncertain, ModelCause.OVERLOADED)),
        ("Some words", refusals.TOOL_USE_FAILED, (Refused, ModelCause.MALFORMED_CALL)),
        ("", {"code": "server_error"}, (Uncertain, ModelCause.SERVER_ERROR)),
        ("Some words", {"code": 429, "message": "Slow down"}, (Uncertain, ModelCause.RATE_LIMIT)),
    ],
)
async def test_an_error_inside_a_stream_is_repeatable_only_before_any_output(talk, text, error, expected):
    talk.model.on("why", Say(text, error=error))
    assert await talk.failure() == expected


@pytest.mark.parametrize(
    ("status", "said", "expected"),
    [
        (429, {"code": "insufficient_quota"}, (Refused, ModelCause.QUOTA)),
        (429, {"message": "Quota exceeded. Please retry in 7.5s."}, (NotSent, ModelCause.RATE_LIMIT)),
        (429, {"message": "Rate limit reached. See /account/billing"}, (NotSent, ModelCause.RATE_LIMIT)),
        (402, {"message": "Insufficient Balance"}, (Refused, ModelCause.QUOTA)),
        (403, {"code": "insufficient_user_quota"}, (Refused, ModelCause.QUOTA)),
        (400, {"message": "API key not valid."}, (Refused, ModelCause.BAD_KEY)),
        (400, {"message": "x/y is not a valid model ID"}, (Refused, ModelCause.UNKNOWN_MODEL)),
        (400, {"type": "exceed_context_size_error"}, (Refused, ModelCause.CONTEXT_TOO_LONG)),
        (400, {"message": "No."}, (Refused, ModelCause.BAD_REQUEST)),
        (404, {"message": "No endpoints found that support image input"}, (Refused, ModelCause.CANNOT_SEE)),
        (500, {"message": "image input is not supported"}, (Refused, ModelCause.CANNOT_SEE)),
        (404, {"message": "Invalid URL"}, (Refused, ModelCause.NOT_AN_API)),
        (502, None, (Uncertain, ModelCause.SERVER_ERROR)),
        (504, None, (Uncertain, ModelCause.TIMEOUT)),
    ],
)
async def test_each_refusal_has_its_cause_and_is_sent_once(chat, status, said, expected):
    chat.model.inject("chat", Answer(status, {"error": said}))
    assert await chat.failure() == expected
    assert len(chat.model.calls) == 1


async def test_a_rate_limit_carries_the_stated_delay(chat):
    chat.model.inject("chat", Answer(429, {}, {"Retry-After": "12"}))
    with pytest.raises(NotSent) as caught:
        await chat.ask()
    assert caught.value.retry_after == 12


async def test_a_wrong_model_key_or_length_is_named(talk):
    assert await talk.failure(model="other") == (Refused, ModelCause.UNKNOWN_MODEL)
    talk.model.context_limit = 5
    assert await talk.failure() == (Refused, ModelCause.CONTEXT_TOO_LONG)
    for key in ("wrong", "ключ", ""):
        talk.endpoint = Endpoint(base_url=talk.model.base_url, api_key=key, api=talk.api)
        assert await talk.failure() == (Refused, ModelCause.BAD_KEY)


@pytest.mark.parametrize("api", ModelApi)
async def test_only_a_call_that_never_left_may_be_repeated(client, api):
    async with ModelStandIn() as provider:
        talk = Talk(client, provider, api)
        provider.inject(api, HangUp())
        assert await talk.failure() == (Uncertain, ModelCause.CUT_SHORT)
    assert await talk.failure() == (NotSent, ModelCause.UNREACHABLE)


async def test_a_silent_or_endless_provider_is_given_up_on(provider):
    async with ModelClient(silence_seconds=0.05) as client:
        held = provider.inject("chat", Hold())
        assert await Talk(client, provider, ModelApi.CHAT).failure() == (Uncertain, ModelCause.TIMEOUT)
        held.released.set()
    async with ModelClient(max_stream_bytes=10_000) as client:
        provider.on("why", "word " * 1000)
        assert await Talk(client, provider, ModelApi.CHAT).failure() == (Uncertain, ModelCause.TOO_LARGE)


async def test_a_redirect_or_a_web_page_is_a_wrong_address(chat):
    chat.model.inject("chat", Answer(307, None, {"Location": f"{chat.model.base_url}/chat/completions"}))
    chat.model.inject("chat", Raw("<html>", "text/html"))
    assert await chat.failure() == await chat.failure() == (Refused, ModelCause.NOT_AN_API)
    assert len(chat.model.calls) == 2


async def test_an_unstreamed_answer_is_read_and_a_garbled_one_is_not(chat):
    whole = {"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]}
    chat.model.inject("chat", Answer(200, whole))
    chat.model.inject("chat", Raw("data: {not json\n\n"))
    assert (await chat.ask()).turn.text == "Whole."
    assert await chat.failure() == (Uncertain, ModelCause.SERVER_ERROR)


async def test_cancelling_closes_the_stream_and_leaves_a_count_of_what_came(talk):
    talk.model.on("why", Say("one two three four", gate=asyncio.Event()))
    progress, heard = Progress(), asyncio.Event()
    prompt = Prompt(model=talk.model.model, turns=[Turn(role="user", text="why?")])
    task = asyncio.create_task(talk.client.complete(talk.endpoint, prompt, lambda _: heard.set(), progress))
    await heard.wait()
    task.cancel()
    await talk.model.until(lambda: talk.model.calls[0].abandoned)
    assert task.cancelled() and progress.accepted and progress.output_bytes >= len("one")


async def test_hundreds_of_streams_run_at_once(chat):
    gate = asyncio.Event()
    chat.model.on("why", Say("All together.", gate=gate))
    answers = asyncio.gather(*(chat.ask() for _ in range(250)))
    await chat.model.until(lambda: sum(call.paused for call in chat.model.calls) == 250)
    gate.set()
    assert {answer.turn.text for answer in await answers} == {"All together."}


@pytest.mark.parametrize(("sdk", "api"), [("OPENAI", ModelApi.CHAT), ("ANTHROPIC", ModelApi.MESSAGES)])
async def test_the_environment_and_cookies_never_reach_a_provider(provider, monkeypatch, sdk, api):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "BASE_URL"):
        monkeypatch.setenv(f"{sdk}_{name}", "ambient")
    monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Team: ambient")
    provider.api_key = ""
    provider.inject(api, Answer(500, None, {"Set-Cookie": "session=ambient"}))
    async with ModelClient() as client:
        talk = Talk(client, provider, api)
        await talk.failure()
        await talk.ask()
    assert "ambient" not in str(provider.calls[-1].headers)
    assert not {"authorization", "x-api-key"} & provider.calls[-1].headers.keys()


async def test_speech_is_transcribed_and_metered(chat):
    chat.model.hears(b"OggS voice", "Where is the parser?")
    transcript = await chat.client.transcribe(chat.endpoint, "whisper-1", b"OggS voice", "voice.ogg")
    assert transcript.text == "Where is the parser?"
    assert transcript.usage.output_tokens == chat.model.recordings[0].usage.output_tokens
    with pytest.raises(Refused):
        await chat.client.transcribe(chat.endpoint, "whisper-1", b"text", "notes.txt")
