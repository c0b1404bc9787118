"""HTTP bodies and Telegram's updates, just within their limits and just past them."""

import asyncio
import hmac
import json

import pytest

from tests.admin.client import Api, operator
from tests.github.team import enter_app, reply_to

MIB = 2**20
JSON = {"Content-Type": "application/json"}


async def test_an_admin_body_of_a_mebibyte_is_read_and_one_byte_more_changes_nothing(repodesk):
    api = await operator(repodesk)

    under, over = [
        await api.send("POST", "/workspaces", data=json.dumps({"name": name}).ljust(size), headers=JSON)
        for name, size in (("Just under", MIB), ("Just over", MIB + 1))
    ]

    assert (under.status, over.status) == (201, 413) and "1 MiB" in over.body["detail"]
    assert "Just over" not in str(await api.items("/workspaces"))


@pytest.mark.slow
async def test_a_panel_form_has_the_same_limit(repodesk):
    panel = Api(repodesk, prefix="/admin", headers={"Origin": repodesk.url})

    under, over = [await panel.send("POST", "/sign-in", data={"name": "x" * (MIB - n)}) for n in (100, 4)]

    assert under.status != 413 and "<form" in under.body
    assert over.status == 413 and "1 MiB" in over.body and "Open the panel" in over.body


async def deliver(repodesk, body):
    """As GitHub signs it, but with no length announced."""

    async def chunks():
        for start in range(0, len(body), MIB):
            yield body[start : start + MIB]

    digest = hmac.new((await enter_app(repodesk)).webhook_secret.encode(), body, "sha256").hexdigest()
    headers = {
        "X-GitHub-Event": "ping",
        "X-GitHub-Delivery": digest,
        "X-Hub-Signature-256": f"sha256={digest}",
    }
    return await Api(repodesk, prefix="/webhooks").send("POST", "/github", data=chunks(), headers=headers)


async def test_a_github_delivery_of_25_mebibytes_is_taken_and_a_larger_one_is_not(repodesk):
    under, over = [await deliver(repodesk, b"{}".ljust(25 * MIB + more)) for more in (0, 1)]
    assert (under.status, over.status) == (204, 413) and "25 MiB" in over.body["detail"]


async def test_a_github_delivery_is_up_to_200_levels_deep(repodesk):
    under, over = [await deliver(repodesk, b'{"a":' * depth + b"0" + b"}" * depth) for depth in (200, 202)]
    assert (under.status, over.status) == (204, 400) and "200 levels" in over.body["detail"]


async def post_the_start(repodesk, length):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(repodesk.env["API_PORT"]))
    head = f"POST /webhooks/github HTTP/1.1\r\nHost: a\r\nX-Hub-Signature-256: a\r\nContent-Length: {length}"
    writer.write(f"{head}\r\n\r\n{{".encode())
    await writer.drain()
    return reader, writer


async def test_a_body_that_is_announced_as_too_large_is_refused_before_it_is_sent(repodesk):
    reader, writer = await post_the_start(repodesk, 10**12)
    assert b" 413 " in await reader.readline()
    writer.close()


async def test_a_sender_who_hangs_up_half_way_is_no_fault_in_the_log(repodesk):
    _, writer = await post_the_start(repodesk, 100)
    await repodesk.get("/healthz")
    writer.close()
    await reply_to(repodesk.member(), "/status")
    assert "ClientDisconnect" not in repodesk.output


@pytest.mark.parametrize(("depth", "status", "words"), [(800, 422, "name"), (1000, 400, "900 levels")])
async def test_deep_json_is_refused_for_its_shape_and_deeper_json_for_its_depth(
    repodesk, depth, status, words
):
    body = '{"name": %s}' % ("[" * depth + "]" * depth)
    reply = await (await operator(repodesk)).send("POST", "/workspaces", data=body, headers=JSON)
    assert reply.status == status and words in reply.body["detail"]


async def test_a_polled_update_far_deeper_and_longer_than_telegram_allows_is_answered(repodesk):
    member, text = repodesk.member(), "update: deep " + "word " * 20_000
    for _ in range(160):
        text = {"type": "bold", "text": text}
    message = {"message_id": 1, "chat": member.chat.json(), "from": member.user}
    repodesk.model.on("update: deep", "Read.")

    repodesk.telegram.push({"message": message | {"rich_message": {"blocks": [{"text": text}]}}})

    assert (await member.next_message()).text == "Read."
