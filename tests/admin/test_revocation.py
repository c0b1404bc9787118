"""Authority is taken away just before each moment of use.

The API also stops a removed member's work at once, which would hide a missing check. So the tests of the
checks delete the row and tell nobody, as a start with other settings on another machine does.
"""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Any

import pytest

from demo.model import Say, Use
from demo.standin import Answer
from demo.telegram import too_many_requests
from tests.admin.client import operator, reply_to
from tests.install import REPO, eventually


@dataclass
class Scene:
    install: Any
    team: Any
    seat: Any
    question: str
    cause: str

    async def revoke(self):
        if self.seat.chat_id > 0:
            await self.install.sql("DELETE FROM members WHERE user_id = $1", self.seat.user_id)
        else:
            await self.install.sql("DELETE FROM groups WHERE chat_id = $1", self.seat.chat_id)

    async def ask(self, *steps):
        """Returns once the model is half-way through its first step, which is held at a gate."""
        self.install.model.on(self.question, *steps)
        self.seat.say(f"/ask {self.question}")
        await eventually(lambda: any(call.paused for call in self.calls))

    @property
    def calls(self):
        return self.install.model.calls_about(self.question)

    async def runs(self):
        await self.install.idle()
        return [
            (run["state"], run["cause"]) for run in await self.team.items("/runs", user_id=self.seat.user_id)
        ]

    @property
    def unread(self):
        return [message.text for message in self.seat.bot_messages if not message.read]


@pytest.fixture(params=["member removed", "group unlinked"])
async def scene(request, repodesk):
    team = await (await operator(repodesk)).workspace()
    seat, cause = await team.member("admin"), "access_not_a_member"
    if request.param == "group unlinked":
        seat, cause = (await team.group(seat)).seat(seat.user_id), "access_group_unlinked"
        repository = next(each for each in await team.items("/repositories") if each["from_settings"])
        path = f"/groups/{(await group_at(team, seat))['id']}/repositories"
        await team.post(path, {"repository_id": repository["id"]})
    return Scene(repodesk, team, seat, f"question {secrets.token_hex(4)}", cause)


async def group_at(team, seat):
    return next(group for group in await team.items("/groups") if group["chat_id"] == seat.chat_id)


async def test_a_queued_request_does_not_start(scene):
    gate = asyncio.Event()
    await scene.ask(Say("The first answer.", gate=gate))
    scene.install.model.on(f"second {scene.seat.user_id}", "The second answer.")
    await scene.install.telegram.confirmed(scene.seat.say(f"/ask second {scene.seat.user_id}").update_id)

    await scene.revoke()
    gate.set()

    assert (await scene.runs())[0] == ("failed", scene.cause)
    started = "SELECT FROM runs WHERE user_id = $1 AND deadline IS NOT NULL"
    assert len(await scene.install.sql(started, scene.seat.user_id)) == 1
    assert scene.unread == []


async def test_no_tool_is_called_and_no_further_model_call_is_reserved(scene):
    gate = asyncio.Event()
    await scene.ask(
        Say("Let me look.", uses=[Use("read_file", repo=REPO, path="README.md")], gate=gate), "Seen."
    )

    await scene.revoke()
    gate.set()

    assert await scene.runs() == [("failed", scene.cause)]
    results = "SELECT t.text FROM tool_results t JOIN runs r ON r.id = t.run_id WHERE r.user_id = $1"
    assert [row["text"] for row in await scene.install.sql(results, scene.seat.user_id)] == [
        "Error: the person who asked no longer has access."
    ]
    assert len(scene.calls) == 1
    assert scene.unread == []


async def test_a_finished_answer_is_not_delivered(scene):
    gate = asyncio.Event()
    await scene.ask(Say("The plan is confidential.", gate=gate))

    await scene.revoke()
    gate.set()

    assert await scene.runs() == [("answered", None)]
    assert scene.unread == []


async def test_a_delivery_that_telegram_put_off_is_checked_again(scene):
    theirs = {"when": lambda payload: payload["chat_id"] == scene.seat.chat_id, "times": 1000}
    flood = scene.install.telegram.inject("sendMessage", too_many_requests(1, **theirs))
    scene.seat.say("/settings")
    await flood.reached.wait()

    await scene.revoke()
    await scene.install.idle()

    (last, *_) = await scene.install.sql(
        "SELECT cause FROM deliveries WHERE chat_id = $1 ORDER BY seq DESC", scene.seat.chat_id
    )
    assert last["cause"] == scene.cause


async def test_an_approved_issue_is_not_published(scene):
    card = await scene.install.proposal(scene.seat, scene.question)
    limit = Answer(429, {"message": "secondary rate limit"}, {"Retry-After": "1"}, times=1000)
    scene.install.github.inject("create_issue", limit)
    await scene.seat.tap(card, "Approve")
    await limit.reached.wait()

    await scene.revoke()

    async def closed():
        return await scene.install.sql(
            "SELECT FROM approvals WHERE user_id = $1 AND state = 'failed'", scene.seat.user_id
        )

    await eventually(closed)
    assert scene.question not in [issue.title for issue in scene.install.repo.issues]


async def test_removal_through_the_api_cuts_the_stream_and_a_card_does_not_return_with_them(scene):
    card = await scene.install.proposal(scene.seat, f"issue {scene.seat.user_id}")
    await scene.ask(Say("Never finished.", gate=asyncio.Event()))

    if scene.seat.chat_id > 0:
        await scene.team.remove(scene.seat)
    else:
        group = await group_at(scene.team, scene.seat)
        await scene.team.delete(f"/groups/{group['id']}", version=group["version"])

    assert (await scene.runs())[0] == ("cancelled", "run_stopped")
    assert scene.unread == []
    assert await scene.seat.tap(card, "Approve") == "You do not have access to this bot."
    if scene.seat.chat_id > 0:
        await scene.team.post("/members", {"user_id": scene.seat.user_id})
        assert "Rejected" in await scene.seat.tap(card, "Approve")


@pytest.mark.parametrize("path", ["/workspaces/default", "/deployment"])
async def test_a_pause_stops_a_request_with_a_notice_and_retry_works_after_it(repodesk, path):
    api, member, gate = await operator(repodesk), repodesk.member(), asyncio.Event()
    scene = Scene(repodesk, None, member, f"paused at {path}", "")
    await scene.ask(Say("Let me look.", uses=[Use("list_files", repo=REPO)], gate=gate), "Resumed.")

    await api.change(path, paused=True)
    try:
        gate.set()
        notice = await member.next_message()
        assert "paused" in notice.text
        assert "paused" in await reply_to(member, "/status")
        assert len(scene.calls) == 1
    finally:
        await api.change(path, paused=False)

    await member.tap(notice, "Retry")
    assert (await member.next_message()).text == "Resumed."


async def test_the_command_line_pauses_and_resumes_the_deployment(repodesk):
    member = repodesk.member()
    repodesk.model.on("are you awake", "Awake.")

    await repodesk.run("pause")
    try:
        assert "paused" in await reply_to(member, "/ask are you awake")
    finally:
        await repodesk.run("resume")

    assert await reply_to(member, "/ask are you awake") == "Awake."


async def test_what_is_said_in_private_never_reaches_a_groups_prompt(repodesk):
    team = await (await operator(repodesk)).workspace()
    person = await team.member("admin")
    there = (await team.group(person)).seat(person.user_id)
    repodesk.model.on("my salary is hush-hush", "Noted, hush-hush.")
    repodesk.model.on("what did I tell you", Use("query_chat_history", query="salary"), "Nothing.")

    await reply_to(person, "my salary is hush-hush")
    assert await reply_to(there, "/ask what did I tell you") == "Nothing."

    assert "hush-hush" not in str([call.body for call in repodesk.model.calls_about("what did I tell you")])
