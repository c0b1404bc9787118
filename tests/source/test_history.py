import re

import pytest

from infra.source.history import blame, compare, history
from infra.source.refs import list_refs
from models.failures import Problem
from models.source import Span


@pytest.fixture
def commits(origin):
    """main is first, raised, renamed; pull request 12 and the branch fix/fee leave it after raised."""
    first = origin.commit({"tax.py": "a\nb\nRATE = 1\n", "old.txt": "x"}, "Add tax")
    origin.git("tag", "-a", "v1.9", "-m", "Release")
    raised = origin.commit(
        {"tax.py": "a\nb\nRATE = 2\n", "old.txt": None}, "Raise the rate\n\nThe law changed."
    )
    origin.git("tag", "v1.10")
    origin.git("switch", "-c", "fix/fee")
    fee = origin.commit({"tax.py": "a\nb\n++ b/fee\nRATE = 2\n", "logo.png": b"\0"}, "Add a fee")
    origin.git("update-ref", "refs/pull/12/head", fee)
    origin.git("switch", "main")
    origin.git("mv", "tax.py", "vat.py")
    return {"first": first, "raised": raised, "fee": fee, "renamed": origin.commit({}, "Rename tax")}


@pytest.fixture
def at(origin, mirrors, commits):
    async def at(ref):
        commit = await mirrors.resolve("shop", origin.remote, ref, commits["renamed"])
        return await mirrors.snapshot("shop", origin.remote, commit)

    return at


def subjects(reading):
    return re.findall(r"(?m)^\w{10} [\d-]{10} member: (.*)", reading.text)


async def test_any_branch_tag_pull_request_or_commit_can_be_named(at, commits):
    names = {
        "renamed": ["", "HEAD", " main "],
        "fee": ["fix/fee", "origin/fix/fee", "#12", "PR 12", "12", "https://github.com/a/b/pull/12/files"],
        "first": ["v1.9", "refs/tags/v1.9", "HEAD~2", "v1.10^", commits["first"][:8].upper()],
    }
    for name, refs in names.items():
        for ref in refs:
            assert (await at(ref)).commit == commits[name], ref
    for ref, why in {
        "fix/fe": "Did you mean fix/fee",
        "#13": "no pull request #13",
        "main~9": "go back",
    }.items():
        with pytest.raises(Problem, match=why):
            await at(ref)
    for ref in ("*", "main:refs/default", "--upload-pack=x", "a\0b"):
        with pytest.raises(Problem, match="no branch, tag or commit"):
            await at(ref)


async def test_tags_are_listed_highest_first(origin, mirrors, commits):
    reading = await list_refs(mirrors.mirror("shop"), origin.remote)
    assert reading.text.endswith("2 branch names: fix/fee, main\n2 tags: v1.10, v1.9")


async def test_the_first_release_that_had_a_commit_is_named(origin, mirrors, commits):
    async def containing(text):
        return (await list_refs(mirrors.mirror("shop"), origin.remote, text)).text

    first, second = (origin.git("rev-parse", f"{tag}^{{commit}}") for tag in ("v1.9", "v1.10"))
    assert re.search(r"first tag that has it is v1\.9 .*\n2 tags: v1\.9 .*, v1\.10", await containing(first))
    assert "first tag that has it is v1.10" in await containing(f" {second[:8].upper()}")
    unreleased = await containing(commits["renamed"])
    assert "No tag has it yet" in unreleased and unreleased.endswith("1 branch name: main")
    assert "Only the names that have 'v2'" in await containing("v2")
    with pytest.raises(Problem, match="No branch or tag has a commit abcdef1"):
        await containing("abcdef1")


async def test_history_follows_renames_and_finds_messages_code_and_deleted_files(at):
    main = await at("main")
    assert subjects(await history(main, "vat.py")) == ["Rename tax", "Raise the rate", "Add tax"]
    assert subjects(await history(main, "vat.py", skip=2)) == ["Add tax"]
    assert subjects(await history(main, "old.txt")) == ["Raise the rate", "Add tax"]
    assert subjects(await history(main, message="LAW")) == ["Raise the rate"]
    assert subjects(await history(main, code="RATE = 2")) == ["Raise the rate"]
    with pytest.raises(Problem, match=r"Did you mean vat\.py"):
        await history(main, "vatt.py")


async def test_blame_puts_each_line_under_its_commit(at):
    reading = await blame(await at("main"), "vat.py", 2)
    assert re.search(r"Add tax\n2\| b\n.*Raise the rate\n3\| RATE = 2$", reading.text)
    assert reading.spans == (Span(path="vat.py", start=2, end=3),)


async def test_a_comparison_shows_what_a_pull_request_would(at, commits):
    await at("main")
    reading = await compare(await at("#12"), commits["renamed"])
    assert "1 commit ahead" in reading.text and "1 behind" in reading.text
    assert subjects(reading) == ["Add a fee"]
    assert "logo.png  (binary)\ntax.py  +1 -0" in reading.text and "vat.py" not in reading.text
    assert "3|+++ b/fee\n4| RATE = 2" in reading.text
    assert reading.spans == (Span(path="tax.py", start=1, end=4),)
    assert "Swap" in (await compare(await at("v1.9"), commits["renamed"])).text


async def test_one_commit_is_shown_with_its_whole_message(at):
    reading = await compare(await at("v1.10"), None, "tax.py")
    assert "The law changed." in reading.text and "-RATE = 1\n3|+RATE = 2" in reading.text
    assert "old.txt" not in reading.text
    assert "2 files changed" in (await compare(await at("v1.9"), None)).text


async def test_a_huge_change_is_cut(snapshot_of):
    reading = await compare(await snapshot_of({"big": "a line of text\n" * 50_000}), None)
    assert len(reading.text) < 25_000 and reading.text.endswith("one path at a time.]")
    assert f"\n{reading.spans[0].end}|+a line of text\n[Cut" in reading.text


async def test_a_change_of_very_many_files_is_counted_and_its_first_files_are_shown(snapshot_of):
    reading = await compare(await snapshot_of({f"f/{number:04}": "a\n" for number in range(1001)}), None)
    assert "1,001 files changed" in reading.text and reading.text.endswith("one path at a time.]")
    assert [span.path for span in reading.spans] == [f"f/{number:04}" for number in range(100)]
