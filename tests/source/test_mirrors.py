import asyncio
import sys

import pytest
from pydantic import SecretStr

from demo.standin import Answer, HangUp, Hold
from infra.source.mirrors import Mirrors
from models.failures import Problem
from tests.source.origin import CREDENTIALS, TOKEN


@pytest.fixture
async def hasty(tmp_path):
    """A second process's view of the same folder, which trusts what it finds there for an hour."""
    mirrors = Mirrors(tmp_path / "mirrors", fresh_for=3600)
    yield mirrors
    await mirrors.close()


async def test_callers_share_one_clone_that_survives_a_cancellation(origin, mirrors, tmp_path):
    commit = origin.commit({"a": "one"})
    held = origin.inject("GET", Hold())
    first, *others = (asyncio.create_task(mirrors.head("shop", origin.remote)) for _ in range(4))
    await held.reached.wait()
    first.cancel()
    held.released.set()

    assert await asyncio.gather(*others) == [commit] * 3
    assert origin.fetches == 1
    await mirrors.close()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "mirrors").rglob("*") if path.is_file())
    assert TOKEN.encode() not in stored and CREDENTIALS.encode() not in stored


async def test_a_fresh_mirror_answers_any_process_without_asking_github(origin, mirrors, hasty):
    commit = origin.commit({"a": "one"})
    assert await asyncio.gather(*(m.head("shop", origin.remote) for m in (mirrors, hasty))) == [commit] * 2
    fetches = origin.fetches
    assert await hasty.head("shop", origin.remote) == commit
    assert origin.fetches == fetches


async def test_a_push_is_seen_and_a_pinned_commit_survives_a_force_push(origin, mirrors, hasty):
    origin.commit({"a": "one"})
    pinned = origin.commit({"a": "two"})
    assert await mirrors.head("shop", origin.remote) == pinned
    origin.git("reset", "--hard", "HEAD~")
    rewritten = origin.commit({"a": "three"})
    origin.git("reflog", "expire", "--expire=now", "--all")
    origin.git("gc", "--prune=now")

    assert await mirrors.head("shop", origin.remote) == rewritten
    assert "1| two" in (await (await hasty.snapshot("shop", origin.remote, pinned)).read("a")).text


async def test_a_push_during_a_refresh_is_not_missed(origin, hasty):
    origin.commit({"a": "one"})
    held = origin.inject("POST", Hold(after=True))
    hasty.refresh("shop", origin.remote)
    await held.reached.wait()
    pushed = origin.commit({"a": "two"})
    hasty.refresh("shop", origin.remote)
    held.released.set()
    while await hasty.head("shop", origin.remote) != pushed:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    assert origin.fetches == 2


@pytest.mark.parametrize("fault", [Hold, HangUp, lambda: Answer(503)])
async def test_the_mirror_answers_while_github_is_down(origin, mirrors, tmp_path, fault):
    commit = origin.commit({"a": "one"})
    await mirrors.head("shop", origin.remote)
    origin.inject("GET", fault())
    impatient = Mirrors(tmp_path / "mirrors", fresh_for=0, patience=0.3)
    assert await impatient.head("shop", origin.remote) == commit
    await impatient.close()


async def test_a_revoked_token_stops_reading_the_mirror(origin, mirrors, hasty):
    origin.commit({"a": "one"})
    await mirrors.head("shop", origin.remote)
    revoked = origin.remote.model_copy(update={"token": SecretStr("revoked")})
    for process in (mirrors, hasty):
        with pytest.raises(Problem, match="may read its contents"):
            await process.head("shop", revoked)


async def test_failures_say_what_is_wrong(origin, mirrors):
    with pytest.raises(Problem, match="empty"):
        await mirrors.head("shop", origin.remote)
    origin.commit({"a": "one"})
    origin.inject("GET", Answer(502))
    with pytest.raises(Problem, match="could not be reached"):
        await mirrors.head("shop", origin.remote)
    with pytest.raises(Problem, match="no commit"):
        await mirrors.snapshot("shop", origin.remote, "1" * 40)


async def test_a_renamed_default_branch_is_followed(origin, mirrors):
    commit = origin.commit({"a": "one"})
    origin.git("branch", "--move", "trunk")
    assert await mirrors.head("shop", origin.remote) == commit


async def test_a_process_killed_mid_fetch_leaves_nothing_in_the_way(origin, mirrors, tmp_path):
    commit = origin.commit({"a": "one"})
    held = origin.inject("POST", Hold(when=lambda call: b"command=fetch" in call["body"]))
    program = f"""
import asyncio, pathlib
from infra.source.mirrors import Mirrors, Remote
remote = Remote(clone_url={origin.remote.clone_url!r}, token={TOKEN!r}, default_branch="main")
asyncio.run(Mirrors(pathlib.Path({str(tmp_path / "mirrors")!r})).head("shop", remote))
"""
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program)
    await held.reached.wait()
    process.kill()
    await process.wait()
    (mirrors.mirror("shop").git_dir / "refs/default.lock").touch()
    held.released.set()

    assert await mirrors.head("shop", origin.remote) == commit
    assert "1| one" in (await (await mirrors.snapshot("shop", origin.remote, commit)).read("a")).text
