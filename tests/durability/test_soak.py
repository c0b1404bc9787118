"""The soak of `bench/soak`, short, with every kind of request and of fault crowded into a few seconds."""

import aiohttp
import pytest
from openai import AsyncOpenAI

from bench.soak import requests
from bench.soak.cluster import open_cluster
from bench.soak.mishaps import Trouble
from bench.soak.requests import Ending, GaveUp
from bench.soak.run import Plan, Soak
from bench.soak.strikes import Blow


async def test_through_every_fault_nothing_is_lost_repeated_or_billed_wrongly(tmp_path, monkeypatch):
    async with open_cluster(tmp_path) as cluster:
        soak = Soak(cluster, Plan(count=80, rate=8))
        await soak.play()
        report = await soak.report()

        assert not report.broken_promises, report
        assert report.accepted == 80
        assert report.endings[Ending.ANSWERED] > 40, report
        assert report.spend.billed > 0 < report.spend.metered_unknown
        assert set(report.mishaps) == set(Trouble)
        assert {strike.blow for strike, _ in report.strikes if strike.over_at} == set(Blow)

        # The judge can fail: the test now breaks the promise itself, in each way, and is found out.
        install = cluster.install
        for stand_in in (install.telegram, install.model):
            stand_in.clear_faults()
        smooth = [r for r in report.requests if r.kind == "question" and len(r.seat.messages) == 2]
        sent, paid, published, lost, *_ = (
            r for r in smooth if r.ending is Ending.ANSWERED and r.seat.chat_id > 0
        )
        await send_again(install.telegram, sent)
        await pay_again(install.model, paid)
        for _ in range(2):
            install.repo.open_issue(published.tag)
        monkeypatch.setattr(requests, "_PATIENCE_SECONDS", 0.1)
        with pytest.raises(GaveUp):
            await lost.hear("words that never come")

        report = await soak.report()

        assert report.duplicated == {
            sent: ["a message"],
            paid: ["a model call"],
            published: ["a write to GitHub"],
        }
        assert report.misreported == {published: ["it was published without approval"]}
        assert [request for request in report.requests if request.ending is Ending.LOST] == [lost]
        assert [error.split()[0] for error in report.spend.errors] == [paid.tag]


async def send_again(telegram, request):
    seat = request.seat
    message = {"chat_id": seat.chat_id, "message_thread_id": seat.topic_id, "text": seat.bot_messages[0].text}
    url = f"{telegram.url}/bot{telegram.token}/sendMessage"
    async with aiohttp.request("POST", url, json=message, raise_for_status=True):
        pass


async def pay_again(model, request):
    async with AsyncOpenAI(base_url=model.base_url, api_key=model.api_key) as client:
        messages = [{"role": "user", "content": request.tag}]
        await client.chat.completions.create(model=model.model, messages=messages)
