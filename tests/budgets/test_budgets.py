import asyncio
from decimal import Decimal as D

import pytest

from demo.model import Say, Usage, Use
from demo.standin import Answer
from infra.db.database import open_database
from models.providers.spending import Allotment
from tests.budgets.teams import ask, new_team, question, set_budget, total
from tests.install import REPO, eventually

LOOK = Use("list_files", repo=REPO, path="")


def costing(cents, **more):
    return Say("Done.", usage=Usage(1, cents * 1000), **more)


async def test_reported_usage_is_charged_with_cached_tokens_at_their_own_price(repodesk):
    team = await new_team(repodesk, per_month="5")
    member = await team.member()

    await ask(member, question(repodesk.model, Say("Done.", usage=Usage(10_000, 500, cached_tokens=8000))))

    [charge] = await team.items("/charges")
    assert (charge["state"], charge["amount"], charge["cached_tokens"]) == ("reported", "0.0078", 8000)
    assert D(charge["reserved"]) > D("0.16384")
    usage = await team.get("/usage")
    assert [*usage["by_day"].values()] == [usage["by_purpose"]["chat"]] == [usage["total"]]
    shown = await ask(member, "/usage")
    assert "Yours: 1 model call, $0.0078" in shown and "Monthly budget: $5.00, $4.99 left" in shown
    assert "nothing yet" in await ask(await (await new_team(repodesk)).member(), "/usage")


async def test_the_output_allowance_shrinks_to_what_is_left_and_then_the_run_stops(repodesk):
    team = await new_team(repodesk, per_run="0.1")
    member = await team.member()
    text = question(
        repodesk.model, Say(uses=[LOOK], usage=Usage(1, 6000)), Say(uses=[LOOK], usage=Usage(1, 3900))
    )

    assert "budget for one request" in await ask(member, text)

    first, second = (call.max_output_tokens for call in repodesk.model.calls_about(text))
    assert 8000 < first < 10_000 and 2000 < second < 4000
    assert (
        await ask(member, question(repodesk.model, "A new run starts afresh.")) == "A new run starts afresh."
    )


async def test_a_zero_budget_allows_only_free_models_and_a_finite_one_needs_a_price(repodesk):
    text = question(repodesk.model, "Free of charge.")
    paid = await new_team(repodesk, per_month="0")
    unpriced = await new_team(repodesk, prices=None, per_month="5")
    assert "only free models" in await ask(await paid.member(), text)
    assert "price is unknown" in await ask(await unpriced.member(), text)
    assert not repodesk.model.calls_about(text)

    free = await new_team(repodesk, prices={"input": 0, "output": 0}, per_month="0")
    assert await ask(await free.member(), text) == "Free of charge."


async def test_usage_without_a_price_is_not_shown_as_zero(repodesk):
    team = await new_team(repodesk, prices=None)
    member = await team.member()
    await ask(member, question(repodesk.model, "Done."))

    shown = await ask(member, "/usage")

    assert "1 model call, price unknown" in shown and "$0" not in shown
    assert (await team.items("/charges"))[0]["amount"] is None


async def test_a_refused_call_costs_nothing_and_a_repeated_one_is_charged_once(repodesk):
    team = await new_team(repodesk, per_month="5")
    member, text = await team.member(), question(repodesk.model, costing(1))
    mine = {"when": lambda body: text in str(body["messages"][-1])}
    repodesk.model.inject("chat", Answer(401, **mine))
    repodesk.model.inject("chat", Answer(429, headers={"Retry-After": "0"}, **mine))

    assert "API key" in await ask(member, text)
    assert await ask(member, text) == "Done."

    assert [charge["amount"] for charge in await team.items("/charges")] == ["0.010001"]


async def test_a_stream_that_we_stopped_settles_at_a_labelled_estimate(repodesk):
    team = await new_team(repodesk, per_month="5")
    member, text = await team.member(), question(repodesk.model, Say("word " * 400, gate=asyncio.Event()))
    member.say(text)
    await repodesk.model.until(lambda: any(call.paused for call in repodesk.model.calls_about(text)))
    assert await total(team, "in_flight") > D("0.16")

    await ask(member, "/cancel")

    [charge] = await eventually(lambda: team.items("/charges", state="estimated"))
    assert 0 < D(charge["amount"]) < D("0.02") and await total(team, "in_flight") == 0
    assert "of it estimated" in await ask(member, "/usage")


async def test_an_unknown_outcome_stays_reserved_until_its_charge_is_verified(repodesk):
    team = await new_team(repodesk, per_month="0.1")
    member, text = await team.member(), question(repodesk.model, "Done.")
    assert "cut off" in await ask(member, question(repodesk.model, Say("Half an answer", cut=True)))
    assert "outcome is unknown" in await ask(member, "/usage")
    assert "month's budget" in await ask(member, text)

    [held] = await team.items("/charges", state="unknown")
    verify = f"/charges/{held['id']}/verify"
    assert (await team.send("POST", verify, {"version": held["version"] - 1, "amount": "0"})).status == 409
    await team.post(verify, {"version": held["version"], "amount": "0.002"})

    assert (await total(team), await total(team, "held")) == (D("0.002"), 0)
    assert await ask(member, text) == "Done."


async def test_owners_are_told_once_at_80_and_once_at_100_percent(repodesk):
    team = await new_team(repodesk, per_month="0.1")
    owner, member = await team.member("owner"), await team.member()

    await ask(member, question(repodesk.model, costing(7)))
    await ask(member, question(repodesk.model, costing(1)))
    assert "80% of its budget for the month: $0.080 of $0.10" in (await owner.next_message()).text
    await ask(member, question(repodesk.model, Say("Done.", usage=Usage(1, 1900))))
    for _ in range(2):
        assert "month's budget" in await ask(member, "one more?")
    assert "100%" in (await owner.next_message()).text
    await repodesk.idle()
    assert len(owner.bot_messages) == 2

    await set_budget(team, per_month=None)
    assert await ask(member, question(repodesk.model, "Unlimited.")) == "Unlimited."


async def test_last_months_charges_leave_this_months_budget_alone(repodesk):
    team = await new_team(repodesk, per_month="0.1")
    member = await team.member()
    await ask(member, question(repodesk.model, costing(10)))
    await repodesk.sql("UPDATE charges SET month = '2020-01-01' WHERE workspace_id = $1", team.id)

    assert await ask(member, question(repodesk.model, "A new month.")) == "A new month."
    assert (await team.get("/usage", month="2020-01"))["total"]["spent"] == "0.100001"


async def test_a_schedules_runs_share_its_budget(repodesk):
    team = await new_team(repodesk)
    member = await team.member()

    async def allot(call):
        [(run_id,)] = await repodesk.sql(
            "SELECT id FROM runs WHERE workspace_id = $1 AND ended_at IS NULL", team.id
        )
        async with open_database(repodesk.env["DATABASE_URL"]) as db, db.transaction() as tx:
            await tx.insert(
                Allotment(workspace_id=team.id, subject_id=run_id, schedule_id=team.id, per_month=D("0.05"))
            )
        return LOOK

    text = question(repodesk.model, allot, costing(5))
    assert await ask(member, text) == "Done."
    assert "schedule's budget" in await ask(member, text)
    assert await ask(member, question(repodesk.model, "Not scheduled.")) == "Not scheduled."


async def test_a_request_waits_for_money_that_is_only_reserved_and_can_be_stopped_meanwhile(repodesk):
    team, gate = await new_team(repodesk, per_month="0.1"), asyncio.Event()
    first, second, third = [await team.member() for _ in range(3)]
    slow, quick = question(repodesk.model, costing(1, gate=gate)), question(repodesk.model, "My turn.")
    first.say(slow)
    await repodesk.model.until(lambda: repodesk.model.calls_about(slow))
    second.say(quick)
    third.say(quick)
    running = "SELECT FROM runs WHERE workspace_id = $1 AND state = 'running' HAVING count(*) = 3"
    await eventually(lambda: repodesk.sql(running, team.id))

    assert await ask(third, "/cancel") == "Stopped."
    gate.set()

    assert (await second.next_message()).text == "My turn."
    assert len(repodesk.model.calls_about(quick)) == 1


@pytest.mark.timeout(600)
@pytest.mark.slow
async def test_200_requests_at_once_on_three_workers_never_reserve_more_than_the_budget(install):
    budget = D("0.25")
    await install.run("migrate")
    parts = [["api"], *[["worker", "--queue", "chat"]] * 3]
    await asyncio.gather(*(install.start(*part, TELEGRAM_SEND_INTERVAL_MS=10) for part in parts))
    team = await new_team(install, limits={"max_output_tokens": 1000}, per_month=str(budget))
    members = await asyncio.gather(*(team.member() for _ in range(200)))
    # PostgreSQL itself notes the total at each reservation, so that no peak can slip between two samples.
    await install.sql("CREATE TABLE peaks (total numeric, at timestamptz DEFAULT clock_timestamp())")
    await install.sql(
        "CREATE FUNCTION note_peak() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN INSERT INTO peaks SELECT sum(amount) FROM charges; RETURN NULL; END $$"
    )
    await install.sql("CREATE TRIGGER peak AFTER INSERT ON charges FOR EACH ROW EXECUTE FUNCTION note_peak()")
    gate = asyncio.Event()
    text = question(
        install.model,
        lambda call: Say(
            "Paid for.", gate=gate, usage=Usage(call.input_tokens, call.max_output_tokens * 9 // 10)
        ),
    )

    for member in members:
        member.say(text)
    await eventually(
        lambda: install.sql("SELECT FROM runs WHERE state = 'running' HAVING count(*) >= 200"), 240
    )
    assert await total(team, "in_flight") <= budget
    gate.set()
    replies = [(await member.next_message(timeout=200)).text for member in members]

    calls = install.model.calls_about(text)
    [(peak,)] = await install.sql("SELECT max(total) FROM peaks")
    assert budget * D("0.9") < peak <= budget
    assert sum(reply.startswith("Paid for.") for reply in replies) == len(calls) >= 15
    assert sum("month's budget" in reply for reply in replies) == 200 - len(calls)
    metered = sum(call.usage.input_tokens + 10 * call.usage.output_tokens for call in calls) / D(10**6)
    assert (await total(team), await total(team, "in_flight")) == (metered, 0)
