import asyncio

import asyncpg
import pytest

from demo.model import Say, Use
from infra.crypto import Vault, WrongKey
from models.failures import Problem
from tests.budgets.teams import ask, new_team, question, total
from tests.install import REPO, eventually

OLD, NEW = "the old key, long enough", "the new key, long enough"


def test_a_secret_opens_only_in_its_own_place_and_under_its_own_key():
    sealed = Vault(lambda: [OLD]).seal("hush", "provider:1")
    resealed = Vault(lambda: [NEW, OLD]).reseal(sealed)
    new = Vault(lambda: [NEW])
    assert new.open(resealed, "provider:1") == "hush" and b"hush" not in resealed
    with pytest.raises(WrongKey):
        new.open(sealed, "provider:1")
    for value, place in (
        (resealed, "provider:2"),
        (resealed[:-1], "provider:1"),
        (resealed[:9], "provider:1"),
    ):
        with pytest.raises(Problem, match="damaged"):
            new.open(value, place)


@pytest.mark.slow
async def test_a_rotation_that_is_killed_half_way_loses_nothing_and_is_finished_by_the_next(install):
    server = await install.start()
    team, key_file = await new_team(install), install.home / "secret.key"
    member, old_key, gate = await team.member(), key_file.read_text(), asyncio.Event()
    look = Say(uses=[Use("list_files", repo=REPO, path="")], reasoning="kept sealed")
    text = question(install.model, look, Say(uses=look.uses, gate=gate), "Still going.")
    member.say(text)
    await install.model.until(lambda: any(call.paused for call in install.model.calls))

    blocker = await asyncpg.connect(install.env["DATABASE_URL"])
    await blocker.execute("BEGIN; SELECT FROM providers WHERE NOT from_settings FOR SHARE")
    rotation = await install.spawn("key", "rotate")
    await eventually(
        lambda: install.sql(
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'"
        )
    )
    await rotation.kill()
    await blocker.close()
    assert len(key_file.read_text().split()) == 2
    gate.set()
    assert (await member.next_message()).text == "Still going."

    assert (await install.run("key", "rotate")).code == 0
    assert await ask(member, question(install.model, "Rotated.")) == "Rotated."
    assert len(key_file.read_text().split()) == 1 and key_file.stat().st_mode & 0o777 == 0o600
    assert (install.home / "secret.key.retired").read_text() == old_key != key_file.read_text()

    # A crash is the other thing that a charge must outlive.
    member.say(question(install.model, Say("Never finished.", gate=asyncio.Event())))
    await install.model.until(lambda: sum(call.paused for call in install.model.calls) == 2)
    reserved = await total(team, "in_flight")
    await server.kill()
    stale = await install.run("serve", REPODESK_SECRET_KEY=old_key.strip())
    assert stale.code == 1 and "secret key is wrong" in stale.output and "Traceback" not in stale.output
    await install.start()
    assert "uncertain" in (await member.next_message()).text
    assert await total(team, "held") == reserved > 0


@pytest.mark.slow
async def test_a_key_from_the_environment_is_rotated_and_a_lost_one_reset(install):
    server = await install.start(REPODESK_SECRET_KEY=OLD)
    team = await new_team(install)
    member, text = await team.member(), question(install.model, "Readable.")
    await server.stop()
    assert "REPODESK_OLD_SECRET_KEY" in (await install.run("key", "rotate", REPODESK_SECRET_KEY=OLD)).output

    rotated = await install.run("key", "rotate", REPODESK_SECRET_KEY=NEW, REPODESK_OLD_SECRET_KEY=OLD)
    assert "re-encrypted: 2." in rotated.stdout
    server = await install.start(REPODESK_SECRET_KEY=NEW)
    assert await ask(member, text) == "Readable."
    await server.stop()

    assert "deleted: 0." in (await install.run("key", "reset", "--yes", REPODESK_SECRET_KEY=NEW)).stdout
    assert "deleted: 2." in (await install.run("key", "reset", "--yes")).stdout
    await install.start()
    assert not (await team.api.get(team.provider))["has_key"]
    assert await ask(install.member(), text) == "Readable."
