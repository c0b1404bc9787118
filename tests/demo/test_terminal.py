"""How `repodesk demo --ask` prints an answer."""

import subprocess

import pytest

from cli.demo_terminal import Checkout, print_answer
from demo.github import GitHubStandIn
from models.text.markdown import link


@pytest.fixture
async def checkout(tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("__init__.py", "a b.py"):
        (tmp_path / "src" / name).write_text("one\ntwo\n")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Start")):
        git(tmp_path, *step)
    async with GitHubStandIn(html_host="https://github.example.com") as github:
        yield Checkout.around(tmp_path / "src", github.serve_local("local/project", tmp_path))


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def answer_about(checkout):
    url, head = checkout.served.html_url, checkout.served.head
    first = link("src/__init__.py:1-2", f"{url}/blob/{head}/src/__init__.py#L1-L2")
    second = link("src/a b.py:2", f"{url}/blob/{head}/src/a%20b.py#L2")
    others = f"{link(head[:7], f'{url}/commit/{head}')} and [the docs](<https://example.com/>)"
    return f"**Here**\x1b[2J: {first}, {second}, {first}. See {others}."


def test_a_pipe_gets_markdown_and_the_local_files_of_its_citations(checkout, capsys):
    (checkout.root / "src/a b.py").write_text("edited\n")
    commit = checkout.served.head[:7]

    print_answer(answer_about(checkout), checkout)

    assert capsys.readouterr().out.splitlines() == [
        f"**Here**[2J: `src/__init__.py:1-2`, `src/a b.py:2`, `src/__init__.py:1-2`. See {commit} and "
        "[the docs](<https://example.com/>).",
        "",
        f"{checkout.root}/src/__init__.py:1",
        f"{checkout.root}/src/a b.py:2  (as of commit {commit}; your copy differs)",
    ]


def test_a_terminal_gets_formatting_and_links_that_open_the_files(checkout, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")

    print_answer(answer_about(checkout), checkout)

    printed = capsys.readouterr().out
    assert "\x1b[1mHere" in printed
    assert f";{checkout.root.as_uri()}/src/a%20b.py\x1b\\" in printed
    assert "\x1b[2J" not in printed
    assert "github.example.com" not in printed
