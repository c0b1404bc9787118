import ast
import json
from pathlib import Path

import structlog
from prometheus_client.parser import text_string_to_metric_families

from infra import logs
from models.observability.log_events import EVENTS, UNCATALOGUED
from tests.admin.client import Api, another_operator, operator
from tests.install import eventually

ROOT = Path(__file__).parents[2]


def logged_events():
    for layer in ("cli", "api", "workflows", "activities", "infra"):
        for path in (ROOT / layer).rglob("*.py"):
            if "log." in (source := path.read_text()):
                for node in ast.walk(ast.parse(source)):
                    match node:
                        case ast.Call(func=ast.Attribute(value=ast.Name("log"), attr=level), args=[name, *_]):
                            if level in ("debug", "info", "warning", "error", "exception", "critical"):
                                yield name.value if isinstance(name, ast.Constant) else ast.unparse(name)


def test_the_catalog_has_exactly_the_events_that_the_source_logs():
    assert set(logged_events()) == set(EVENTS) - {UNCATALOGUED}, (
        "update EVENTS in models/observability/log_events.py"
    )


def test_a_careless_log_call_leaks_no_words():
    log = structlog.wrap_logger(
        structlog.ReturnLogger(), processors=[logs.keep_safe, structlog.processors.JSONRenderer()]
    )

    careless = log.warning(
        "run_failed", run_id="a1", cause="my secret plan", text="secret", error=ValueError("secret"), tries=2
    )

    assert json.loads(careless) == {
        "event": "run_failed",
        "run_id": "a1",
        "error": "ValueError",
        "tries": 2,
        "cause": "(withheld)",
        "text": "(withheld)",
    }
    assert "secret" not in log.error("my secret plan", error="secret")


async def test_a_failure_reaches_the_stored_log_which_is_filtered_paged_and_bounded(repodesk):
    api, member = await operator(repodesk), repodesk.member()
    await repodesk.sql(
        """INSERT INTO logs (id, created_at, level, event, process, detail)
           SELECT lpad(to_hex(n), 32, '0')::uuid, now() - (n = 10050)::int * interval '8 days',
                  'info', 'poll_failed', 'old', '{}'
           FROM generate_series(1, 10050) n"""
    )
    repodesk.model.on("say nothing at all", "")
    member.say("say nothing at all")
    await member.next_message()
    ((run_id,),) = await repodesk.sql("SELECT id::text FROM runs WHERE user_id = $1", member.user_id)

    async def stored():
        found = await api.items("/operator/logs", level="warning", event="run_", limit=1)
        return [entry for entry in found if entry["detail"]["run_id"] == run_id]

    (entry,) = await eventually(stored)
    assert entry["meaning"] == EVENTS["run_failed"] and run_id in repodesk.output
    assert await api.items("/operator/logs", level="error", event="run_") == []
    assert await api.items("/operator/logs", since="2999-01-01T00:00:00Z") == []
    assert 9_990 <= len(await repodesk.sql("SELECT FROM logs")) <= 10_000
    assert not await repodesk.sql("SELECT FROM logs WHERE created_at < now() - interval '7 days'")
    assert (await (await another_operator(repodesk)).send("GET", "/operator/logs")).status == 403
    await repodesk.sql("DELETE FROM logs WHERE process = 'old'")


async def test_metrics_count_the_deployments_work_and_are_not_public(repodesk):
    member = repodesk.member()
    member.say("a question to count")
    await member.next_message()

    def scraper(api):
        return Api(repodesk, api and api.token, prefix="")

    text = await scraper(await operator(repodesk)).get("/metrics")
    found = {
        (sample.name.removeprefix("repodesk_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }

    assert found["requests", "answered"] >= 1 and found["effects", "succeeded"] >= 1
    assert found["request_latency_seconds", "0.5"] > 0 and found["workers", "chat"] == 1
    assert {("queue_age_seconds", "waiting_requests"), ("spend_dollars", "reported")} <= set(found)
    assert (await scraper(None).send("GET", "/metrics")).status == 401
    assert (await scraper(await another_operator(repodesk)).send("GET", "/metrics")).status == 403
