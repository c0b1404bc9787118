"""The sample project is real code: its CI results come from running its tests."""

import asyncio

import pytest

from demo.github import GitHubStandIn
from demo.sample import ci
from demo.sample.changes import DISCOUNT_FIX, FAILING_TEST
from demo.sample.story import PROJECT, add_sample
from tests.install import eventually


@pytest.fixture
async def sample():
    async with GitHubStandIn() as github:
        yield add_sample(github)


async def test_one_pull_request_is_red_one_is_ready_and_one_hides_a_bug(sample):
    await ci.SampleCi(sample.repo).test_own_commits()

    [failed] = [job for job in sample.repo.check_runs if job.conclusion == "failure"]
    assert failed.head_sha == sample.failing.head_sha
    assert f"FAIL: {FAILING_TEST}" in failed.output
    assert f'File "{ci.WORKSPACE}/tests/test_shipping.py"' in failed.output
    assert [pull.mergeability.state() for pull in (sample.to_review, sample.ready)] == ["blocked", "clean"]
    discounts = {}
    exec(sample.repo.read(DISCOUNT_FIX.path, sample.to_review.head_sha), discounts)
    assert discounts["discounted"](20, "WELCOME") == -180


async def test_its_default_branch_is_the_project_folder(sample):
    paths = sample.repo.git.run("ls-tree", "-r", "--name-only", "main").splitlines()

    assert {".github/workflows/ci.yml", "shop/cart.py"} <= set(paths)
    assert all(sample.repo.read(path) == (PROJECT / path).read_text() for path in paths)


async def test_a_later_commit_runs_only_in_the_sandbox(sample, tmp_path):
    trace, seen = tmp_path / "ran", []

    async def without_a_sandbox(folder):
        seen.append((folder / "tests/test_new.py").exists())

    watching = asyncio.create_task(ci.SampleCi(sample.repo).watch(without_a_sandbox))
    sha = sample.repo.commit({"tests/test_new.py": f"open({str(trace)!r}, 'w')\n"})
    await eventually(lambda: seen or watching.done())
    watching.cancel()

    assert (seen, trace.exists(), sample.repo.ci.results_of(sha)) == ([True], False, {})
