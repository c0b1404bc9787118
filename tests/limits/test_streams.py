"""What models, GitHub, OpenCode and Codex send back. A flood fails one call, and the next one works."""

import contextlib
import json

import pytest

from demo.model import Use
from demo.standin import Answer, StandIn
from infra.codex.rpc import CodexGone, Rpc
from infra.opencode.client import OpenCodeClient, open_http
from infra.sandbox.jobs import Job
from infra.sandbox.sandbox import Sandbox
from models.failures import Uncertain
from tests.github.team import reply_to, tool_result, tool_results
from tests.install import REPO
from tests.limits.floods import Endless

MIB = 2**20


def event(**delta):
    return f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()


FLOODS = {
    "one endless line": b"x" * MIB,
    "endless comments": b":" + b" " * MIB + b"\n\n",
    "endless text": event(content="word " * 1000),
    "endless reasoning": event(reasoning="word " * 1000),
    "endless tool calls": event(tool_calls=[{"function": {"name": name}} for name in "ab"]),
}


@pytest.mark.parametrize("flood", FLOODS)
async def test_a_model_that_never_ends_is_stopped_and_the_limit_is_named(repodesk, flood):
    member = repodesk.member()
    repodesk.model.inject("chat", Endless(FLOODS[flood], when=lambda body: flood in str(body)))
    repodesk.model.on(flood, "Briefly.")

    member.say(flood)
    notice = await member.next_message()

    assert "passed a limit: 2 MiB of text" in notice.text
    await member.tap(notice, "Retry")
    assert (await member.next_message()).text == "Briefly."


async def test_an_answer_of_two_mebibytes_arrives_as_a_file_and_a_longer_one_does_not(repodesk):
    member, answer = repodesk.member(), "x" * 2 * MIB
    for text in (answer + "x", answer):
        whole = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        repodesk.model.inject("chat", Answer(200, whole))

    assert "passed a limit" in await reply_to(member, "at length")
    assert "attached file" in await reply_to(member, "a little less")
    assert (await member.next_message()).file.content == answer.encode()


async def test_a_turn_has_up_to_256_tool_calls(repodesk):
    member = repodesk.member()
    assert len(await tool_results(repodesk, member, *[Use("none")] * 256)) == 256
    repodesk.model.on("one call more", [Use("none")] * 257)
    assert "256 tool calls" in await reply_to(member, "one call more")


async def test_an_endless_reply_from_github_fails_its_tool_and_not_the_request(repodesk):
    member = repodesk.member()
    by_the_tool = {"when": lambda query: query.get("state") == "open"}
    repodesk.github.inject("list_issues", Endless(b" " * MIB, "application/json", **by_the_tool))

    assert "limit of 32 MiB" in await tool_result(repodesk, member, "list_issues", repo=REPO)
    assert await tool_result(repodesk, member, "list_issues", repo=REPO) == "None."


async def test_an_endless_line_from_opencode_ends_the_connection():
    server = StandIn()
    server.app.router.add_get("/event", Endless(b"x" * MIB).strike)
    async with server, open_http() as http:
        with pytest.raises(Uncertain):
            await anext(OpenCodeClient(http, server.port, "/project", None).events())


@pytest.mark.parametrize("script", ["cat /dev/zero", "printf '[%.0s' {1..5000}; echo; sleep 60"])
async def test_an_endless_or_bottomless_line_from_codex_ends_its_session(script):
    async with Sandbox().start(Job(["bash", "-c", script])) as process:
        with contextlib.closing(Rpc(process)) as rpc, pytest.raises(CodexGone):
            await rpc.event()
