"""SIGKILL at each of four moments in an effect's life, for the kinds in `SCENARIOS` and no others.

One kill catches one effect of every kind. What the outside services received is the judge.
"""

import asyncio
import secrets

import pytest

from models.effects import EffectKind
from tests.install import eventually, open_install
from tests.promise.scenarios import NOT_COVERED, SCENARIOS
from tests.promise.triggers import Moment, effects_of, holding

# The ledger's rows and the service's count when the process died, and that count in the end.
EXPECTED = {
    Moment.BEFORE_RESERVING: ([], 0, 1),
    Moment.AFTER_RESERVING: (["reserved"], 0, 0),
    Moment.AFTER_ACCEPTING: (["reserved"], 1, 1),
    Moment.AFTER_RECORDING: (["succeeded"], 1, 1),
}


@pytest.fixture(scope="module")
async def _running(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("crashes"), servers) as install:
        await install.start()
        yield install


@pytest.fixture
def running(_running):
    """The process that recovers from one test's crash is the one that the next test kills."""
    yield _running
    print(_running.processes[-1].output)


async def crash(install, moment, folder):
    """Each kind's scene, once the process has died with all of them at this moment."""
    prepared = (prepare(install, f"crash {secrets.token_hex(4)}", folder) for prepare in SCENARIOS.values())
    scenes = dict(zip(SCENARIOS, await asyncio.gather(*prepared), strict=True))
    await install.idle()
    conditions = [effects_of(scene.seat, kind, tables=scene.subjects) for kind, scene in scenes.items()]
    async with holding(install, moment, conditions) as all_caught:
        for scene in scenes.values():
            scene.begin()
        await all_caught()
        await install.processes[-1].kill()

    rows, received, _ = EXPECTED[moment]
    for kind, scene in scenes.items():
        own = effects_of(scene.seat, kind, "effects", scene.subjects)
        states = [state for (state,) in await install.sql(f"SELECT state FROM effects WHERE {own}")]
        assert (kind, states, scene.received()) == (kind, rows, received)
    return scenes


async def recover(install):
    await install.start()

    async def all_closed():
        return not await install.sql("SELECT FROM approvals WHERE state IN ('pending', 'approved')")

    await eventually(all_closed)
    await install.idle()


def judge(scenes, moment):
    """The kinds that the outside received another number of times than it should, with that number."""
    *_, expected = EXPECTED[moment]
    return {kind: scene.received() for kind, scene in scenes.items() if scene.received() != expected}


def test_no_kind_of_effect_is_left_out_unnoticed():
    assert sorted([*SCENARIOS, *NOT_COVERED]) == sorted(EffectKind)


@pytest.mark.parametrize("moment", Moment, ids=lambda moment: moment.name.lower())
@pytest.mark.slow
async def test_nothing_happens_twice_and_everyone_hears_the_truth(running, moment, tmp_path):
    scenes = await crash(running, moment, tmp_path)

    await recover(running)

    assert judge(scenes, moment) == {}
    for kind, scene in scenes.items():
        in_doubt = moment is Moment.AFTER_RESERVING or (
            moment is Moment.AFTER_ACCEPTING and not scene.can_look
        )
        told = [message.text for message in scene.seat.bot_messages]
        assert (scene.notice if in_doubt else scene.result) in told[-1], (kind, told)
        assert sum(scene.notice in text for text in told) == in_doubt, (kind, told)


@pytest.mark.slow
async def test_the_judge_catches_a_ledger_that_loses_its_open_reservations(running, tmp_path):
    scenes = await crash(running, Moment.AFTER_ACCEPTING, tmp_path)
    await running.sql("DELETE FROM effects WHERE state = 'reserved'")

    await recover(running)

    assert judge(scenes, Moment.AFTER_ACCEPTING) == dict.fromkeys(SCENARIOS, 2)
