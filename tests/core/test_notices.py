import asyncio

import pytest

from demo.model import Say, Use
from demo.standin import Answer, HangUp
from infra.embedded.supervision import free_port
from tests.install import REPO, eventually


def refusal(status, code, **headers):
    return Answer(status, {"error": {"message": "the provider's own words", "code": code}}, headers)


@pytest.mark.parametrize(
    ("fault", "cause", "retry"),
    [
        (refusal(401, "invalid_api_key"), "API key", False),
        (refusal(404, "model_not_found"), "does not know the selected model", False),
        (refusal(429, "insufficient_quota"), "quota", False),
        (refusal(429, "rate_limit_exceeded", **{"Retry-After": "600"}), "rate limit", True),
        (refusal(500, "server_error"), "server error", True),
        (HangUp(), "cut off", True),
    ],
)
async def test_each_failure_of_the_model_gives_one_notice_that_names_it(repodesk, fault, cause, retry):
    member = repodesk.member()
    repodesk.model.inject("chat", fault)

    member.say(f"question of {member.user_id}")

    notice = await member.next_message()
    assert cause in notice.text
    assert "own words" not in notice.text + repodesk.output
    assert notice.buttons == (["Retry"] if retry else [])
    await repodesk.idle()
    assert member.bot_messages == [notice]
    assert len(repodesk.model.calls_about(f"question of {member.user_id}")) == 1


async def test_a_brief_rate_limit_is_waited_out(repodesk):
    repodesk.model.on("patience", "Worth the wait.")
    repodesk.model.inject("chat", refusal(429, "rate_limit_exceeded", **{"Retry-After": "1"}))
    member = repodesk.member()

    member.say("patience")

    assert (await member.next_message()).text == "Worth the wait."


async def test_a_stream_that_is_cut_is_no_answer_and_retry_asks_once_more(repodesk):
    repodesk.model.on("cut me off", Say("Half of an answer that never ends", cut=True))
    member = repodesk.member()
    member.say("cut me off")
    notice = await member.next_message()
    assert "Half" not in notice.text
    repodesk.model.on("cut me off", "The whole answer.")

    assert await member.tap(notice, "Retry") == "Trying again."
    assert await member.tap(notice, "Retry") == "It has already been retried."

    assert (await member.next_message()).text == "The whole answer."
    assert len(repodesk.model.calls_about("cut me off")) == 2


async def test_an_answer_whose_receipt_was_lost_is_sent_again_only_when_asked(repodesk):
    repodesk.model.on("lose the receipt", "Did this arrive?")
    member = repodesk.member()
    repodesk.telegram.inject(
        "sendMessage", HangUp(after=True, when=lambda sent: sent["chat_id"] == member.chat_id)
    )

    member.say("lose the receipt")

    assert (await member.next_message()).text == "Did this arrive?"
    doubt = await member.next_message()
    assert doubt.buttons == ["Send again"]
    member.say("/status")
    assert "unconfirmed" in (await member.next_message()).text
    assert await member.tap(doubt, "Send again") == "Sending it again."
    assert await member.tap(doubt, "Send again") == "It has already been sent again."
    await repodesk.idle()
    assert [message.text for message in member.bot_messages].count("Did this arrive?") == 2


@pytest.mark.slow
async def test_a_request_that_outlasts_its_deadline_is_cut_and_told(install):
    install.model.on("stall", Say("Too slow.", gate=asyncio.Event()))
    install.model.on("loop", lambda call: Use("list_files", repo=REPO, path=str(call.step)))
    await install.start(RUN_TIMEOUT_SECONDS=2, OPENAI_API="Responses")
    stalled, looping = install.member(), install.member()

    stalled.say("stall")
    looping.say("loop")

    for member in (stalled, looping):
        notice = await member.next_message()
        assert "timed out" in notice.text
        assert notice.buttons == ["Retry"]
    await eventually(lambda: all(call.abandoned for call in install.model.calls_about("stall")))
    assert {call.api for call in install.model.calls} == {"responses"}


async def test_a_provider_that_is_down_is_named(install):
    await install.start(OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")

    install.owner.say("anyone there?")

    notice = await install.owner.next_message()
    assert "unreachable" in notice.text
    assert notice.buttons == ["Retry"]
