import asyncio
import json
import socket
import uuid
from contextlib import asynccontextmanager

import aiohttp
import pytest

from demo.model import ModelStandIn, Say
from infra.codex.launch import CodexOptions
from infra.codex.provider import forward, lacks_responses_api
from infra.codex.proxy import ModelProxy
from infra.codex.session import (
    Answer,
    CodexStopped,
    Interrupted,
    Message,
    MessageAccepted,
    Question,
    Step,
    open_session,
)
from infra.llm.client import ModelClient
from infra.sandbox.folder import remove
from infra.sandbox.jobs import Limit, Limits, Mount
from infra.sandbox.sandbox import Sandbox
from models.failures import Uncertain
from models.providers.completions import Endpoint
from tests.coding.processes import running_with
from tests.coding.scripts import ask, run, write
from tests.install import eventually


@pytest.fixture
async def provider():
    async with ModelStandIn() as model, ModelClient() as model.client:
        model.endpoint = Endpoint(base_url=model.base_url, api_key=model.api_key)
        model.metered = []

        async def call(request):
            reply = await forward(model.client, model.endpoint, request)
            model.metered.append(reply.usage)
            return reply.events

        model.call = call
        yield model


@pytest.fixture
def codex(provider, tmp_path):
    def start(**more):
        mounts = [Mount(tmp_path / "work", "/work", writable=True)]
        assignment = CodexOptions(provider.model, "Be brief.", mounts, "/work", tmp_path / "session", **more)
        return open_session(Sandbox(), assignment, provider.call)

    return start


async def test_a_turn_edits_files_reports_its_steps_and_has_each_call_metered(provider, codex, tmp_path):
    provider.on("greet", write("hello.txt", "hi"), run("env"), "Done.")
    news = asyncio.Queue()
    async with codex() as session:
        assert await session.turn(Message("1", "greet"), news.put) == Answer("Done.")
    told = [news.get_nowait() for _ in range(news.qsize())]
    assert told == [MessageAccepted("1"), Step("Edited hello.txt"), Step("$ env")]
    assert (tmp_path / "work/hello.txt").read_text() == "hi\n"
    assert [usage.output_tokens for usage in provider.metered] == [
        c.usage.output_tokens for c in provider.calls
    ]
    environment = provider.calls[-1].tool_results[-1]
    assert "HOME=" in environment and "KEY" not in environment


async def test_a_question_ends_the_turn_and_the_session_goes_on_later_or_starts_anew(
    provider, codex, tmp_path
):
    provider.on("paint", ask("Which colour?", "red", "blue"))
    provider.on("blue", "Painted.")
    async with codex(may_ask=True) as first:
        assert await first.turn(Message("1", "paint")) == Question("Which colour?", ("red", "blue"))
    assert len(provider.calls) == 1
    async with codex(may_ask=True, thread_id=first.thread_id) as second:
        assert (second.resumed, second.last_heard) == (True, ("1",))
        assert await second.turn(Message("2", "blue")) == Answer("Painted.")
    assert "Which colour?" in provider.calls[-1].text and "ask_person" in provider.calls[-1].tools
    await remove(tmp_path / "session")
    async with codex(thread_id=first.thread_id) as third:
        assert not third.resumed


async def test_a_running_turn_can_be_steered(provider, codex):
    gate = asyncio.Event()
    provider.on("paint", Say("Starting.", gate=gate))
    provider.on("make it blue", "Blue it is.")
    async with codex() as session:
        turn = asyncio.create_task(session.turn(Message("1", "paint")))
        await provider.until(lambda: provider.calls and provider.calls[0].paused)
        assert await session.steer(Message("2", "make it blue"))
        gate.set()
        assert await turn == Answer("Blue it is.")
        assert not await session.steer(Message("3", "too late"))


async def test_leaving_an_interrupted_session_kills_its_commands(provider, codex):
    mark = uuid.uuid4().hex
    provider.on("wait", run(f"exec -a {mark} sleep 200"))
    async with codex() as session:
        turn = asyncio.create_task(session.turn(Message("1", "wait")))
        await eventually(lambda: running_with(mark))
        await session.interrupt()
        assert await turn == Interrupted()
    assert not running_with(mark)


async def test_a_reply_cut_short_fails_the_turn_and_is_not_asked_for_again(provider, codex):
    provider.on("greet", Say("Half of an answer", cut=True))
    with pytest.raises(Uncertain, match="model_cut_short"):
        async with codex() as session:
            await session.turn(Message("1", "greet"))
    assert len(provider.calls) == 1


async def test_a_turn_past_its_time_says_so(provider, codex):
    provider.on("wait", run("sleep 200"))
    with pytest.raises(CodexStopped, match=Limit.TIME):
        async with codex(limits=Limits(seconds=1)) as session:
            await session.turn(Message("1", "wait"))


async def test_a_provider_without_the_responses_api_is_recognised_for_free(provider):
    assert not await lacks_responses_api(provider.client, provider.endpoint)
    without = Endpoint(base_url=f"{provider.url}/chat-only", api_key=provider.api_key)
    assert await lacks_responses_api(provider.client, without)
    assert provider.calls == []


@asynccontextmanager
async def knocking(proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1/responses"

        async def post(body, key=proxy.key):
            async with client.post(
                url, data=json.dumps(body), headers={"Authorization": f"Bearer {key}"}
            ) as got:
                return got.status

        async with proxy.door(listener), aiohttp.ClientSession() as client:
            yield post


async def test_the_proxy_serves_one_key_one_model_and_no_way_onto_the_network(provider):
    good = {"model": provider.model, "input": "hello"}
    image = {"role": "user", "content": [{"type": "input_image", "image_url": "https://example.test/x"}]}
    nested = {"type": "additional_tools", "tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}
    async with knocking(ModelProxy(provider.model, provider.call)) as post:
        assert await post(good, key=provider.api_key) == 401
        for bad in (
            {"model": "dearer"},
            {"tools": [{"type": "web_search"}]},
            {"input": [image]},
            {"input": [nested]},
        ):
            assert await post(good | bad) == 403
        assert await post("not a request") == 403
        assert provider.calls == []
        assert (
            await post(good | {"store": True, "previous_response_id": "other", "service_tier": "priority"})
            == 200
        )
    assert provider.calls[0].body == good | {"stream": True, "store": False}
