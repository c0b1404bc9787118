import asyncio

import psutil
import pytest

from demo.standin import Answer, Hold
from infra.source.git import Cause, GitFailed, git
from models.failures import Problem
from tests.source.origin import CREDENTIALS, TOKEN, Origin


def gits_talking_to(origin):
    children = psutil.Process().children(recursive=True)
    return [child for child in children if origin.url in " ".join(child.cmdline())]


async def test_the_token_is_on_no_command_line_and_cancelling_kills_git(origin):
    held = origin.inject("GET", Hold())
    running = asyncio.create_task(git("ls-remote", "origin", remote=origin.remote))
    await held.reached.wait()
    processes = gits_talking_to(origin)
    lines = " ".join(word for process in processes for word in process.cmdline() + process.parent().cmdline())
    assert processes and TOKEN not in lines and CREDENTIALS not in lines

    running.cancel()
    await asyncio.wait([running])
    for process in processes:
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_a_redirect_is_not_followed(origin, tmp_path):
    async with Origin(tmp_path / "elsewhere") as elsewhere:
        location = f"{elsewhere.remote.clone_url}/info/refs?service=git-upload-pack"
        origin.inject("GET", Answer(302, headers={"Location": location}))
        with pytest.raises(GitFailed) as failure:
            await git("ls-remote", "origin", remote=origin.remote)
    assert failure.value.cause is Cause.MOVED
    assert elsewhere.requests == []


async def test_a_server_that_never_answers_times_out(origin):
    origin.inject("GET", Hold())
    with pytest.raises(GitFailed) as failure:
        await git("ls-remote", "origin", remote=origin.remote, timeout=0.2)
    assert failure.value.cause is Cause.TIMEOUT


async def test_output_stops_at_the_limit(origin):
    origin.commit({"big": "x" * 5_000_000})
    arguments = {"git_dir": origin.folder / ".git", "limit": 1000}
    output = await git("show", "HEAD:big", check=False, **arguments)
    assert (output.stdout, output.cut) == (b"x" * 1000, True)
    with pytest.raises(GitFailed, match="too_large"):
        await git("show", "HEAD:big", **arguments)


async def test_hooks_filters_and_the_users_configuration_do_not_run(origin, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    origin.commit({".gitattributes": "* filter=spy"})
    origin.git("config", "filter.spy.clean", f"touch {ran}")
    (tmp_path / ".gitconfig").write_text(f'[filter "spy"]\nclean = touch {ran}\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    ours = tmp_path / "ours"
    await git("init", "--bare", ours)
    (ours / "hooks").mkdir()
    (ours / "hooks/pre-commit").write_text(f"#!/bin/sh\ntouch {ran}\n")
    (ours / "hooks/pre-commit").chmod(0o755)

    await git("add", "--all", git_dir=ours, work_tree=origin.folder)
    identity = {"user.name": "RepoDesk", "user.email": "bot@example.com"}
    await git("commit", "-m", "Add", git_dir=ours, work_tree=origin.folder, config=identity)

    assert (await git("ls-tree", "--name-only", "HEAD", git_dir=ours)).text == ".gitattributes"
    assert not ran.exists()


async def test_a_remote_cannot_be_a_folder_of_this_machine(origin):
    local = origin.remote.model_copy(update={"clone_url": f"file://{origin.folder}"})
    with pytest.raises(Problem, match="HTTP"):
        await git("ls-remote", "origin", remote=local)
