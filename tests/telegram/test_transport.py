"""Updates come by poll or by webhook, and none is lost or handled twice on the way."""

import json
import signal

import aiohttp
import pytest

from demo.standin import Hold
from tests.install import eventually, free_port

PUBLIC_URL = "https://bot.example.com/"
SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


async def post(install, body, secret):
    url = f"{install.url}/webhooks/telegram"
    async with aiohttp.request("POST", url, data=body, headers={SECRET_HEADER: secret}) as response:
        return response.status


@pytest.mark.slow
async def test_switching_to_a_webhook_and_back_loses_nothing(install):
    telegram, member = install.telegram, install.member()
    install.model.default = lambda call: f"Answer to {call.question.split()[-1]}"
    telegram.feed.webhook_proxy = install.url
    member.say("one")
    server = await install.start(PUBLIC_URL=PUBLIC_URL)
    assert (await member.next_message()).text == "Answer to one"
    assert telegram.feed.webhook_url == "https://bot.example.com/webhooks/telegram"
    assert not telegram.calls_to("getUpdates")

    secret = telegram.feed.webhook_secret
    again = json.dumps(telegram.feed.sent[member.messages[0].update_id])
    assert [await post(install, again, given) for given in ("", "wrong", "ünï", secret)] == [
        401,
        401,
        401,
        200,
    ]
    for body in ("", "[]", '{"update_id": "1"}', '{"update_id": 1e99}', b"\xff", "[" * 100_000):
        assert await post(install, body, secret) == 400
    assert await post(install, " " * (2**20 + 1), secret) == 413

    await install.sql("ALTER TABLE updates RENAME TO away")
    member.say("two")
    await telegram.until(lambda: "Wrong response" in (telegram.feed.webhook_error or ""))
    await install.sql("ALTER TABLE away RENAME TO updates")
    assert (await member.next_message()).text == "Answer to two"

    await server.stop()
    member.say("three")
    await install.start(PUBLIC_URL=PUBLIC_URL, TELEGRAM_TRANSPORT="Polling")
    assert (await member.next_message()).text == "Answer to three"
    assert await post(install, again, secret) == 404
    await install.idle()
    assert (len(member.bot_messages), len(install.model.calls)) == (3, 3)


async def test_a_webhook_without_a_usable_address_stops_start_up_with_the_reason(install):
    unset = await install.run("serve", TELEGRAM_TRANSPORT="webhook")
    assert unset.code and "PUBLIC_URL is not set" in unset.output
    plain = await install.run("serve", PUBLIC_URL="http://bot.example.com")
    assert plain.code and "Telegram refuses PUBLIC_URL" in plain.output and "Traceback" not in plain.output


@pytest.mark.slow
async def test_a_foreign_webhook_is_reported_and_kept_and_a_hung_poll_is_noticed(install):
    telegram, member = install.telegram, install.member()
    telegram.feed.webhook_url = "https://other.example.com/their-secret"
    server = await install.start()
    await eventually(lambda: "telegram_webhook_set" in server.output)
    assert "other.example.com, so RepoDesk gets no messages" in server.output
    assert "their-secret" not in server.output and not telegram.calls_to("deleteWebhook")

    hung = telegram.inject("getUpdates", Hold())
    telegram.feed.webhook_url = ""
    await hung.reached.wait()
    member.say("/help")
    assert "/cancel" in (await member.next_message()).text


@pytest.mark.slow
async def test_one_of_two_processes_polls_and_the_other_takes_over_when_it_freezes_or_dies(install):
    telegram, member = install.telegram, install.member()
    await install.run("migrate")
    first = await install.start("api")
    await telegram.until(lambda: telegram.calls_to("getUpdates"))
    second = await install.start("api", API_PORT=free_port())
    await telegram.confirmed(member.say("/help").update_id)
    assert not any(call.error for call in telegram.calls)

    first.signal(signal.SIGSTOP)
    await telegram.confirmed(member.say("/start").update_id)
    first.signal(signal.SIGCONT)
    await second.kill()
    await telegram.confirmed(member.say("/status").update_id)
    assert len(await install.sql("SELECT FROM deliveries")) == 3
