"""Summing charges by day changes no figure, before or after a correction."""

import asyncio

import pytest

from infra.db import tallies
from infra.db.database import open_database
from tests.admin.client import operator, reply_to

_COPIES = """
    INSERT INTO charges
    SELECT (jsonb_populate_record(NULL::charges, to_jsonb(c) || jsonb_build_object(
        'id', gen_random_uuid(), 'effect_id', gen_random_uuid(), 'workspace_id', $1::uuid,
        'created_at', now() - n % 50 * interval '2 hours', 'model', 'model-' || n % 2,
        'state', (ARRAY['reported', 'estimated', 'unknown'])[n % 3 + 1],
        'amount', CASE WHEN n % 7 > 0 THEN n / 1000.0 END, 'input_tokens', n))).*
    FROM (SELECT * FROM charges ORDER BY created_at DESC LIMIT 1) c, generate_series(1, 5000) n
"""


async def tally(db):
    has_more = True
    while has_more:
        async with db.transaction() as tx:
            has_more = await tallies.add_settled(tx)


@pytest.mark.slow
async def test_usage_and_the_budget_stay_exact_as_charges_are_tallied_and_corrected(repodesk):
    await reply_to(repodesk.member(), "a question to copy")
    team = await (await operator(repodesk)).new_workspace()
    await repodesk.sql(_COPIES, team.id)
    untallied = await team.get("/usage")

    async with open_database(repodesk.database_url) as db:
        await asyncio.gather(tally(db), tally(db))
        assert await team.get("/usage") == untallied
        old = "SELECT id, amount FROM charges WHERE workspace_id = $1 AND tallied AND state = 'estimated'"
        (priced, amount), (unpriced, _) = [
            (await repodesk.sql(f"{old} AND amount IS {it} LIMIT 1", team.id))[0]
            for it in ("NOT NULL", "NULL")
        ]
        for charge_id, real in ((priced, amount + 10), (unpriced, 5), (priced, amount + 20)):
            ((version,),) = await repodesk.sql("SELECT version FROM charges WHERE id = $1", charge_id)
            await team.post(f"/charges/{charge_id}/verify", {"version": version, "amount": str(real)})
            corrected = await team.get("/usage")
            await tally(db)
            assert await team.get("/usage") == corrected

    before, after = untallied["total"], corrected["total"]
    assert round(float(after["spent"]) - float(before["spent"]), 6) == 25
    assert (after["calls"], after["unpriced_calls"]) == (5000, before["unpriced_calls"] - 1)
    used = float(after["spent"]) + float(after["held"])
    await team.put("/budget", {"version": 0, "per_month": f"{used / 0.905:.2f}"})
    concerns = (await team.api.get("/overview"))["concerns"]
    assert {"need": "budget", "count": 90, "workspace": team.slug} in concerns
