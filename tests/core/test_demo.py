import asyncio
import re
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.install import clean_environment, eventually

NO_MODEL = dict.fromkeys(["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"])
ROOT = Path(__file__).parents[2]


async def execute(*command, **options):
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_the_installed_command_answers_about_any_local_repository(tmp_path):
    """From the wheel's files alone: whatever was left out of the package is missing here."""
    await execute("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    await execute(sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), tmp_path / "site")
    project = tmp_path / "my project"
    project.mkdir()
    (project / "tides.py").write_text("def predict_tide(moon):\n    return moon.pull * 2\n")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Start")):
        await execute("git", *step, cwd=project)

    printed = await execute(
        Path(sys.executable).with_name("repodesk"),
        *("demo", "--repo", "my project/", "--ask", "Where is predict_tide?"),
        cwd=tmp_path,
        env=clean_environment() | {"PYTHONPATH": str(tmp_path / "site")},
    )

    assert "return moon.pull * 2" in printed
    assert printed.endswith(f"\n\n{project.resolve() / 'tides.py'}:1\n")
    assert "github.example.com" not in printed
    for packaged in ("sample/project/.github/workflows/ci.yml", "github/pages/templates/issue.html"):
        assert (tmp_path / "site/demo" / packaged).is_file()


@pytest.mark.slow
async def test_the_demo_uses_your_model_and_nothing_else_of_your_settings(install):
    install.model.on("whose model", "Yours.")

    process = await install.run("demo", "--ask", "whose model is this?", CODING_MINUTES="many")

    assert (process.code, process.stdout) == (0, "Yours.\n")
    assert not install.telegram.calls
    assert not install.github.calls
    assert not install.home.exists()


@pytest.mark.slow
async def test_the_demo_serves_its_page_until_it_is_stopped(install):
    process = await install.spawn("demo", "--no-browser", **NO_MODEL)
    await eventually(lambda: "The demo is ready" in process.output or process.code is not None, timeout=180)

    async with aiohttp.request("GET", re.search(r"Chat: +(\S+)", process.output)[1] + "/events") as events:
        assert b"scripted" in await events.content.readuntil(b"\n\n")

    assert (await process.stop()).code == 0


async def test_a_folder_that_is_no_repository_is_named(install):
    process = await install.run("demo", "--repo", install.folder, "--ask", "hello")

    assert process.code == 1
    assert "--repo should be a git repository" in process.output


async def test_a_machine_without_git_is_told_so(install):
    process = await install.run("demo", "--ask", "hello", PATH=install.folder)

    assert process.code == 1
    assert "git, which is not installed" in process.output
