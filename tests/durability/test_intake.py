"""Slow commands and failing taps end in a word, and hold up nobody else."""

import pytest

from tests.durability.triggers import connected, failing
from tests.install import eventually

MORE_THAN_THE_POOL = 22


async def test_a_crowd_of_slow_commands_leaves_connections_for_everyone_else(repodesk):
    crowd, other = repodesk.member(), repodesk.member()
    blocked = "SELECT FROM pg_locks WHERE relation = 'github_identities'::regclass AND NOT granted"

    async with connected(repodesk) as keeper, keeper.transaction():
        await keeper.execute("LOCK TABLE github_identities")
        for _ in range(MORE_THAN_THE_POOL):
            last = crowd.say("/github")
        await repodesk.telegram.confirmed(last.update_id)
        await eventually(lambda: repodesk.sql(blocked))
        other.say("/help")
        assert "/ask" in (await other.next_message()).text
        assert len(await repodesk.sql(blocked)) < MORE_THAN_THE_POOL / 2

    await repodesk.telegram.until(lambda: len(crowd.bot_messages) == MORE_THAN_THE_POOL)


@pytest.mark.slow
async def test_a_slow_command_whose_fault_looks_like_an_outage_is_not_tried_for_ever(repodesk):
    member = repodesk.member()

    async with failing(repodesk, "INSERT ON deliveries", "NEW.text LIKE 'Your GitHub account%'", "53000"):
        member.say("/github")
        assert "set aside" in (await member.next_message(timeout=120)).text

    await repodesk.sql("DELETE FROM updates WHERE state = 'parked'")


async def test_a_tap_that_fails_is_answered(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Stuck button")

    async with failing(repodesk, "UPDATE ON approvals", f"NEW.user_id = {member.user_id}"):
        assert "fault on my side" in await member.tap(card, "Reject")

    await repodesk.sql("DELETE FROM updates WHERE state = 'parked'")
    assert await member.tap(card, "Reject") == "Rejected. Nothing was done."
