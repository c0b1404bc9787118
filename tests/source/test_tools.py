import asyncio
import re
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from demo.model import Say, Use
from tests.admin.client import new_user_id, operator
from tests.github.team import Team, tool_result
from tests.install import FILES, REPO, STRANGER, clean_environment, eventually
from tests.source.test_languages import SOURCES

BLOB = f"https://github.com/{REPO}/blob"


async def ask(install, question, *steps):
    """The answer, and what the tools told the model."""
    install.model.on(question, *steps)
    member = install.member()
    member.say(question)
    answer = await member.next_message()
    return answer, install.model.calls_about(question)[-1].tool_results


async def test_the_model_finds_its_way_by_symbols_and_history(repodesk):
    answer, (mapped, outline, defined, used, log, blame) = await ask(
        repodesk,
        "who uses the tax rate",
        [
            Use("map_repository", repo=REPO),
            Use("outline_file", repo=REPO, path="shop/login.py"),
            Use("find_definition", repo="shop", symbol="total()", ref=None),
            Use("find_references", repo=REPO, symbol="TAX_RATE"),
            Use("git_history", repo=REPO, path="shop/cart.py"),
            Use("git_blame", repo=REPO, path="shop/cart.py", start_line=1, end_line=1),
        ],
        "See `shop/cart.py:4-6` and `shop/login.py:2`.",
    )
    assert "shop/cart.py: total" in mapped
    assert "1-2| def sign_in(name, password):" in outline
    assert "[function total, to line 6]" in defined
    assert "shop/cart.py:6: return net * (1 + TAX_RATE)" in used
    assert log[:10] in blame and "1| TAX_RATE = 0.2" in blame
    assert answer.links == [f"{BLOB}/{repodesk.repo.head}/shop/cart.py#L4-L6"]


async def test_the_model_searches_by_pattern_and_by_symbol_in_six_more_languages(repodesk):
    paths = ("a.cs", "a.kt", "a.swift", "a.php", "a.rb", "a.sh")
    commit = repodesk.repo.commit({path: SOURCES[path][0] for path in paths}, branch="languages")
    where = {"repo": REPO, "ref": "languages", "path": "a.*"}
    answer, (matched, invalid, used, defined) = await ask(
        repodesk,
        "who pays in any language",
        [
            Use("search_code", query=r"^fun(ction)? (\w+\.)?pay\b", regex=True, **where),
            Use("search_code", query="(?<=a)b", regex=True, **where),
            Use("find_references", symbol="tax", **where),
            Use("find_definition", symbol="Priced", **where),
        ],
        "In `a.kt:9`.",
    )
    assert sorted(matched.split("\n")) == ["a.kt:9: fun Cart.pay() {}", "a.sh:3: function pay { :; }"]
    assert invalid.startswith("Error: That regular expression is not valid")
    assert dict(re.findall(r"(?m)^(a\.\w+):6: .*\[in (\S+)\]", used)) == {
        "a.cs": "Cart.Total",
        **dict.fromkeys(("a.kt", "a.swift", "a.php"), "Cart.total"),
        "a.rb": "Shop.Big.Cart.empty?",
        "a.sh": "total",
    }, used
    assert "a.kt:2: interface Priced { fun total(): Int }" in defined
    assert answer.links == [f"{BLOB}/{commit}/a.kt#L9"]


async def test_the_model_learns_which_release_first_had_a_commit(repodesk):
    commits = [repodesk.repo.commit({"version": str(n)}, branch="released") for n in range(4)]
    for tag, commit in zip(("v1.8", "v1.9", "v1.10"), commits, strict=False):
        repodesk.repo.git.run("tag", tag, commit)
    _, (released, pending) = await ask(
        repodesk,
        "which release has it",
        [Use("list_refs", repo=REPO, containing=commit) for commit in (commits[1][:8], commits[3])],
        "The first is v1.9.",
    )
    assert "The first tag that has it is v1.9 " in released and "v1.8" not in released
    assert "No tag has it yet" in pending and "1 branch name: released" in pending


async def test_a_pull_request_is_read_and_cited_at_its_own_commit(repodesk):
    commit = repodesk.repo.commit({"shop/fees.py": "def fee():\n    return 3\n"}, "Add a fee", "fees")
    pull = repodesk.repo.open_pull("fees")
    answer, (compared, shown, defined, absent, names, mistaken) = await ask(
        repodesk,
        "what does that pull request add",
        [
            Use("compare_refs", repo=REPO, head=f"#{pull.number}"),
            Use("compare_refs", repo=REPO, head=commit),
            Use("find_definition", repo=REPO, symbol="fee", ref=pull.number),
            Use("read_file", repo=REPO, path="shop/fees.py"),
            Use("list_refs", repo=REPO, containing="FEE"),
            Use("list_files", repo=REPO, ref="feez"),
        ],
        "A fee, in `shop/fees.py:1-2`.",
    )
    assert "1 commit ahead" in compared and "2|+    return 3" in compared
    assert "Add a fee" in shown and "ahead" not in shown
    assert defined.startswith("shop/fees.py:1: def fee():")
    assert absent.startswith("Error: There is no shop/fees.py")
    assert "1 branch name: fees" in names and "Did you mean fees" in mistaken
    assert answer.links == [f"{BLOB}/{commit}/shop/fees.py#L1-L2"]


async def test_a_run_keeps_reading_the_commit_it_first_saw_on_a_branch(repodesk):
    repodesk.repo.commit({"notes.txt": "before"}, branch="moving")
    read = Use("read_file", repo=REPO, path="notes.txt", ref="moving")
    pushed = asyncio.Event()
    asking = asyncio.create_task(
        ask(repodesk, "read the moving branch", read, Say("Once more.", uses=[read], gate=pushed), "Done.")
    )
    await repodesk.model.until(lambda: repodesk.model.calls_about("read the moving branch")[1:])
    repodesk.repo.commit({"notes.txt": "after"}, branch="moving")
    pushed.set()

    _, results = await asking
    assert [result.split("| ")[1].split()[0] for result in results] == ["before", "before"]
    _, (later,) = await ask(repodesk, "read that branch anew", read, "Done.")
    assert later.endswith("1| after")


async def test_a_push_is_indexed_before_anyone_asks_and_only_those_with_access_see_it(repodesk):
    team = await Team.create(repodesk, {"a.py": "def first(): ..."})
    asked = {"repo": team.repo.full_name, "symbol": "second"}
    assert "No definition" in await tool_result(repodesk, team.admin, "find_definition", **asked)
    commit = team.repo.commit({"b.py": "def second(): ..."})

    def is_indexed():
        for path in repodesk.home.glob("mirrors/*/symbols-*.sqlite"):
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as index:
                if index.execute("SELECT 1 FROM commits WHERE id = ?", [commit]).fetchone():
                    return True
        return False

    await eventually(is_indexed)
    assert "b.py:1: def second()" in await tool_result(repodesk, team.admin, "find_definition", **asked)
    outsider = await team.person(None)
    assert (await tool_result(repodesk, outsider, "find_definition", **asked)).startswith("Error:")


@pytest.mark.slow
async def test_the_index_is_built_unasked_and_deleted_once_its_repository_is_disconnected(install):
    serving = await install.start()
    await eventually(lambda: list(install.home.glob("mirrors/*/symbols-*.sqlite")))
    await serving.stop()
    await install.start(GITHUB_REPOS=None)
    await eventually(lambda: not list(install.home.glob("mirrors/*")))


@pytest.mark.slow
async def test_an_editor_gets_the_same_tools_under_the_same_access_checks(repodesk):
    user_id = new_user_id()
    await (await (await operator(repodesk)).workspace()).post(
        "/members", {"user_id": user_id, "role": "member"}
    )
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("repodesk")),
        args=["mcp", "--user", str(user_id), "--directory", str(repodesk.folder)],
        env=clean_environment() | repodesk.env,
    )
    async with Client(server) as editor:

        async def call(tool, **arguments):
            result = await editor.call_tool(tool, arguments)
            return result.is_error, result.content[0].text

        assert REPO in editor.instructions
        assert {"find_code", "search_code", "git_blame"} < {
            tool.name for tool in (await editor.list_tools()).tools
        }
        failed, text = await call("find_definition", repo=REPO, symbol="sign_in")
        assert not failed and FILES["shop/login.py"].split("\n")[0] in text
        assert "shop/login.py:1-2" in (await call("find_code", query="checking a password"))[1]
        assert (await call("propose_issue", repo=REPO, title="No"))[0]
        assert await call("read_file", repo=REPO) == (True, "path: Field required")
        repodesk.github.add_repository("acme/payroll", files={"pay.txt": "salaries"})
        failed, text = await call("search_code", repo="acme/payroll", query="salaries")
        assert failed and "pay.txt" not in text

        await repodesk.sql("DELETE FROM members WHERE user_id = $1", user_id)
        failed, text = await call("list_files", repo=REPO)
        assert failed and "access was withdrawn" in text


@pytest.mark.slow
async def test_nobody_reads_over_mcp_in_a_workspace_that_is_not_theirs(repodesk):
    team = await (await operator(repodesk)).new_workspace()
    for arguments in (["--user", STRANGER], ["--workspace", team.slug]):
        refused = await repodesk.run("mcp", *arguments)
        assert refused.code == 1 and re.search("is not a member of (any|that) workspace", refused.output)


@pytest.mark.slow
async def test_with_no_user_in_the_settings_an_editor_reads_as_the_workspaces_owner(repodesk):
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("repodesk")),
        args=["mcp", "--directory", str(repodesk.folder)],
        env=clean_environment() | repodesk.env | {"TELEGRAM_ALLOWED_USERS": ""},
    )
    async with Client(server) as editor:
        assert REPO in editor.instructions

    team = await (await operator(repodesk)).new_workspace()
    refused = await repodesk.run("mcp", "--workspace", team.slug, TELEGRAM_ALLOWED_USERS=None)
    assert refused.code == 1 and "has no owner" in refused.output
