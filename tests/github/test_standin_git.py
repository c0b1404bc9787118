import asyncio

import aiohttp

from demo.github.gitstore import ENVIRONMENT
from demo.standin import Answer


async def git(folder, *arguments):
    environment = ENVIRONMENT | {"GIT_TERMINAL_PROMPT": "0"}
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "git", *arguments, cwd=folder, env=environment, stdout=pipe, stderr=pipe
    )
    await process.communicate()
    return process.returncode == 0


def remote(repo, token):
    return repo.clone_url.replace("://", f"://x-access-token:{token}@")


async def commit(folder, path):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text("new\n")
    assert await git(folder, "add", ".") and await git(folder, "commit", "-m", "Add")


async def test_git_needs_a_token_with_the_right_permission(hub, repo, tmp_path):
    assert not await git(tmp_path, "clone", repo.clone_url, ".")
    assert not await git(tmp_path, "clone", remote(repo, hub.user("stranger").token), ".")
    assert await git(tmp_path, "clone", remote(repo, hub.limited_token(contents="read")), ".")
    await commit(tmp_path, "new.txt")
    assert not await git(tmp_path, "push", "origin", "HEAD:topic")

    writer = remote(repo, hub.limited_token(contents="write"))
    assert await git(tmp_path, "push", writer, "HEAD:topic")
    await commit(tmp_path, ".github/workflows/ci.yml")
    assert not await git(tmp_path, "push", writer, "HEAD:topic")

    hub.inject("git_push", Answer(502, after=True))
    assert not await git(tmp_path, "push", remote(repo, hub.token), "HEAD:topic")
    assert repo.read(".github/workflows/ci.yml", "topic") == "new\n"


async def test_a_local_repository_is_served_and_left_as_it_was(hub, tmp_path):
    assert await git(tmp_path, "init", "--initial-branch=trunk")
    await commit(tmp_path, "src/a b.txt")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    repo = hub.serve_local("local/project", tmp_path / "src")
    first = repo.head
    repo.commit({"src/a b.txt": None, "<b>.txt": "<i>\n"})

    assert (repo.default_branch, repo.read("src/a b.txt", first)) == ("trunk", "new\n")
    assert repo.read("src/a b.txt") is None
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    async with aiohttp.request("GET", f"{repo.html_url}/blob/{repo.head}/<b>.txt") as page:
        assert '<span id="L1" data-line="1">&lt;i&gt;</span>' in await page.text()
