"""SIGKILL at each of four moments in an effect's life, for every kind that the ledger knows.

One kill catches one effect of every kind. What the outside services received is the judge.
"""

import asyncio
import contextlib
import secrets

import pytest

from models.effects import EffectKind
from tests.durability.scenarios import (
    CANNOT_LOOK,
    OTHER_CHANGES,
    SCENARIOS,
    WAVES,
    codex_call,
    git_push,
    github_label,
    github_merge,
    pull_request,
    runner_start,
)
from tests.durability.stage import open_stage
from tests.durability.triggers import PATIENCE, Moment, effects_about, holding
from tests.install import eventually

# The ledger's rows and the service's count when the process died.
AT_THE_KILL = {
    Moment.BEFORE_RESERVING: ([], 0),
    Moment.AFTER_RESERVING: (["reserved"], 0),
    Moment.AFTER_ACCEPTING: (["reserved"], 1),
    Moment.AFTER_RECORDING: (["succeeded"], 1),
}


@pytest.fixture(scope="module")
async def _stage(servers, tmp_path_factory):
    async with open_stage(tmp_path_factory, servers) as stage:
        yield stage


@pytest.fixture
async def stage(_stage):
    """The workers that recover from one test's crash are those that the next test kills."""
    await _stage.start_workers()
    yield _stage
    print(_stage.install.output)


async def crash(stage, moment, waves=WAVES):
    """Each scenario's scene, once the workers have died with all of them at this moment."""
    install, kinds = stage.install, {scenario: kind for wave in waves for scenario, kind in wave.items()}
    prepared = (scenario(stage, f"crash-{secrets.token_hex(4)}") for scenario in kinds)
    scenes = dict(zip(kinds, await asyncio.gather(*prepared), strict=True))
    await install.idle()
    conditions = [effects_about(scene.subjects, kinds[scenario]) for scenario, scene in scenes.items()]
    async with holding(install, moment, conditions) as caught:
        begun = 0
        for wave in waves:
            for scenario in wave:
                scenes[scenario].begin()
            await caught(begun := begun + len(wave))
        received = {scenario: await so_far(scene) for scenario, scene in scenes.items()}
        await stage.kill_workers()

    for scenario, scene in scenes.items():
        own = effects_about(scene.subjects, kinds[scenario], "effects")
        states = [state for (state,) in await install.sql(f"SELECT state FROM effects WHERE {own}")]
        assert (states, received[scenario]) == AT_THE_KILL[moment], scenario.__name__
    return scenes


async def so_far(scene):
    return await scene.under_way() if scene.under_way else scene.received()


async def recover(stage, scenes):
    """Waits until everyone has heard something, and nothing is left that could be repeated."""
    busy = """
        SELECT FROM approvals WHERE state = 'approved'
        UNION ALL SELECT FROM reviews WHERE ended_at IS NULL
        UNION ALL SELECT FROM opencode_errands WHERE ended_at IS NULL
        UNION ALL SELECT FROM opencode_cards WHERE state = 'decided'
    """

    def can_be_judged(scene):
        return times(scene, scene.result) or times(scene, scene.notice) or scene.received() > 1

    async def is_over():
        return all(map(can_be_judged, scenes.values())) and not await stage.install.sql(busy)

    await stage.start_workers()
    with contextlib.suppress(TimeoutError):  # the judges say who is still waiting
        await eventually(is_over, PATIENCE)
    await stage.install.idle()


def times(scene, words):
    return sum(words in text for text in scene.told()) if words else 0


def miscounted(scenes, moment):
    """What the outside received another number of times than it should, with that number."""

    def expected(scene):
        return 0 if moment is Moment.AFTER_RESERVING and moment in scene.in_doubt else 1

    return {
        scenario: scene.received()
        for scenario, scene in scenes.items()
        if scene.received() != expected(scene)
    }


def misinformed(scenes, moment):
    """Who did not hear exactly once, either the result or that it is in doubt, with what they heard."""

    def heard_right(scene):
        if scene.notice and moment in scene.in_doubt:
            return times(scene, scene.notice) == 1 and times(scene, scene.result) <= scene.received()
        return (times(scene, scene.result), times(scene, scene.notice)) == (1, 0)

    return {scenario: scene.told() for scenario, scene in scenes.items() if not heard_right(scene)}


def test_no_kind_of_effect_is_left_out():
    elsewhere = {EffectKind.ALERT}  # any process sends it, so tests/panel/test_conditions.py kills them all
    assert set(SCENARIOS.values()) == set(EffectKind) - elsewhere


@pytest.mark.parametrize("moment", Moment, ids=lambda moment: moment.name.lower())
@pytest.mark.slow
async def test_nothing_happens_twice_and_everyone_hears_the_truth(stage, moment):
    scenes = await crash(stage, moment)

    await recover(stage, scenes)

    assert (miscounted(scenes, moment), misinformed(scenes, moment)) == ({}, {})


@pytest.mark.parametrize("moment", CANNOT_LOOK, ids=lambda moment: moment.name.lower())
@pytest.mark.slow
async def test_every_other_change_to_github_is_settled_by_reading_it(stage, moment):
    scenes = await crash(stage, moment, [OTHER_CHANGES])

    await recover(stage, scenes)

    assert (miscounted(scenes, moment), misinformed(scenes, moment)) == ({}, {})


@pytest.mark.slow
async def test_the_judge_catches_a_ledger_that_loses_its_open_reservations(stage):
    """Tasks and changes have guards of their own: they read GitHub before a write, and note Codex's calls."""
    scenes = await crash(stage, Moment.AFTER_ACCEPTING)
    await stage.install.sql("DELETE FROM effects WHERE state = 'reserved'")

    await recover(stage, scenes)

    unguarded = SCENARIOS.keys() - {
        codex_call,
        git_push,
        pull_request,
        runner_start,
        github_label,
        github_merge,
    }
    assert miscounted(scenes, Moment.AFTER_ACCEPTING) == dict.fromkeys(unguarded, 2)
