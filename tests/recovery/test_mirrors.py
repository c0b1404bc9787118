"""A mirror and its indexes are caches: damage is repaired, and their size is bounded."""

import random

import pytest

from infra.disk import MB
from infra.source import mirrors as module
from infra.source.mirror import MirrorLimits
from infra.source.mirrors import Mirrors
from models.failures import Problem
from tests.source.origin import Origin

MORE_THAN_ANY_DISK = 2**70


@pytest.fixture
async def origin(tmp_path):
    async with Origin(tmp_path / "origin") as origin:
        yield origin


@pytest.fixture
async def start(tmp_path):
    """Each call is like a new process on the same folder."""
    running = []

    async def start(**limits):
        if running:
            await running.pop().close()
        running.append(Mirrors(tmp_path / "mirrors", fresh_for=0, patience=60, limits=MirrorLimits(**limits)))
        return running[0]

    yield start
    await running[0].close()


async def use(mirrors, origin):
    async def read():
        snapshot = await mirrors.snapshot("shop", origin.remote, await mirrors.head("shop", origin.remote))
        return (await snapshot.read("cart.py")).text + (await snapshot.search("needle")).text

    return await mirrors.with_repair("shop", read)


def rewrite(files, change):
    files = [file for file in files if file.is_file()]
    assert files
    for file in files:
        content = file.read_bytes()
        file.unlink()
        file.write_bytes(change(content))


def halve(content):
    return content[: len(content) // 2]


@pytest.mark.parametrize(
    ("pattern", "change", "files"),
    [
        ("git/objects/??/*", halve, 1),
        ("git/objects/??/*", lambda _: b"", 1),
        ("git/objects/pack/*.pack", halve, 120),  # git keeps a fetch of 100 objects as a pack
        ("git/refs/*", lambda _: b"", 1),
        ("git/HEAD", lambda content: bytes(len(content)), 1),
        ("*.sqlite", lambda content: content[:40_000].ljust(len(content), b"\0"), 1),
    ],
)
async def test_after_a_power_cut_a_question_is_answered_as_before(origin, start, pattern, change, files):
    origin.commit({"cart.py": "needle = 1\n"} | {f"{n}.txt": str(n) for n in range(files)})
    first = await start()
    before = await use(first, origin)
    mirrors = await start()
    rewrite(mirrors.mirror("shop").folder.glob(pattern), change)

    assert await use(mirrors, origin) == before
    pushed = origin.commit({"cart.py": "needle = 2\n"})
    assert await mirrors.head("shop", origin.remote) == pushed


async def test_a_failure_that_is_no_damage_deletes_nothing(origin, start):
    origin.commit({"cart.py": "needle = 1\n"})
    mirrors = await start()
    await use(mirrors, origin)

    async def broken():
        raise LookupError

    with pytest.raises(LookupError):
        await mirrors.with_repair("shop", broken)
    assert mirrors.mirror("shop").known_head(origin.remote)
    assert not mirrors.rebuilt_since(0)


async def test_a_repository_past_the_limit_is_refused_deleted_and_not_downloaded_again(origin, start):
    origin.commit({"video": random.Random(0).randbytes(2 * MB)})
    mirrors = await start(largest=MB)
    for _ in range(2):
        with pytest.raises(Problem, match=r"larger than the limit of 1 MB.*MIRROR_MAX_MB"):
            await mirrors.head("shop", origin.remote)
    assert origin.fetches == 1
    assert not mirrors.mirror("shop").git_dir.exists()


async def test_a_low_disk_refuses_new_clones_and_loses_only_idle_mirrors(origin, start, monkeypatch):
    commit = origin.commit({"cart.py": "needle = 1\n"})
    roomy = await start()
    for key in ("shop", "idle"):
        await roomy.head(key, origin.remote)
    mirrors = await start(keep_free=MORE_THAN_ANY_DISK)

    assert await mirrors.head("shop", origin.remote) == commit
    with pytest.raises(Problem, match="nearly full, so no new repository is fetched"):
        await mirrors.head("new", origin.remote)
    await mirrors.make_room()
    assert [mirrors.mirror(key).git_dir.exists() for key in ("shop", "idle")] == [True, False]
    monkeypatch.setattr(module, "_IDLE_SECONDS", 0)
    await mirrors.make_room()
    assert not mirrors.mirror("shop").git_dir.exists()
