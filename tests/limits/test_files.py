"""What people attach and import, and what repositories hold."""

import subprocess

import pytest

from demo.model import Use
from infra.source.tree import Tree
from models.failures import Problem
from tests.admin.client import operator
from tests.github.team import reply_to, tool_results
from tests.install import REPO

MIB = 2**20


async def test_a_text_file_is_whole_up_to_40_000_characters_and_its_sender_hears_of_a_cut(repodesk):
    member = repodesk.member()
    repodesk.model.on("text:", "Read.")

    member.attach("document", "é".encode() * 40_000, name="a.log", caption="text: under")
    assert (await member.next_message()).text == "Read."
    assert "é" * 40_000 in repodesk.model.calls_about("text: under")[0].question

    member.attach("document", "é".encode() * 40_001, name="a.log", caption="text: over")
    assert "a.log is long, so I read about 40," in (await member.next_message()).text
    assert (await member.next_message()).text == "Read."


@pytest.mark.parametrize("stated", [None, 1], ids=["size stated", "size understated"])
async def test_an_image_over_five_megabytes_costs_its_album_nothing_else(repodesk, stated):
    member, question = repodesk.member(), f"images: {stated}"
    repodesk.model.on(question, "Seen.")

    member.attach("photo", b"x" * (5 * MIB if stated is None else 9), album="a", caption=question)
    member.attach("photo", b"x" * (5 * MIB + 1), album="a", size=stated)

    assert "over 5 MB" in (await member.next_message()).text
    assert (await member.next_message()).text == "Seen."
    assert len(repodesk.model.calls_about(question)[0].images) == 1


async def test_a_recording_of_20_megabytes_is_heard_and_a_larger_one_is_not_fetched(repodesk):
    member = repodesk.member()
    member.attach("voice", size=20 * MIB + 1)
    assert "over 20 MB" in (await member.next_message()).text
    member.attach("voice", b"x" * 20 * MIB)
    assert "I heard" in (await member.next_message()).text
    await repodesk.idle()


async def test_a_paste_of_25_messages_reaches_the_model_whole(repodesk):
    member, log = repodesk.member(), "paste: ".ljust(25 * 4096, "x")
    repodesk.model.on("paste:", "Read.")
    member.paste(log)
    assert (await member.next_message()).text == "Read."
    assert log in repodesk.model.calls_about("paste:")[0].question


def skill(name, **files):
    return {"files": {"SKILL.md": f"---\nname: {name}\ndescription: A skill.\n---\n", **files}}


async def test_a_skill_holds_50_files_and_an_instruction_2000_characters(repodesk):
    workspace = await (await operator(repodesk)).new_workspace()
    files = {f"part{number}": "" for number in range(49)} | {"part0": "x" * 50_000}

    await workspace.post("/skills", skill("full", **files))
    await workspace.post("/instructions", {"text": "x" * 2000})

    assert "50 files" in str((await workspace.send("POST", "/skills", skill("full", more="", **files))).body)
    assert "2000" in str((await workspace.send("POST", "/instructions", {"text": "x" * 2001})).body)


async def test_the_longest_skill_of_the_shortest_lines_has_a_diff(repodesk):
    workspace = await (await operator(repodesk)).new_workspace()
    lines = [f"{number % 127:x}\n" for number in range(16_000)]
    await workspace.post("/skills", skill("long", steps="".join(lines)))
    lines[::3] = ["!\n"] * len(lines[::3])
    imported = await workspace.post("/skills", skill("long", steps="".join(lines)))

    latest, _ = await workspace.items(f"/skills/{imported['id']}/revisions")

    assert latest["diff"].startswith("--- steps\n+++ steps\n@@ -1,")
    assert latest["diff"].count("\n+!") == 5334


async def test_a_skill_too_long_to_review_in_a_chat_does_not_flood_it(repodesk):
    workspace = await (await operator(repodesk)).new_workspace()
    admin = await workspace.member("admin")
    for name, words in (("under", 4700), ("over", 4800)):
        await workspace.post("/skills", skill(name, steps="word " * words))

    assert "over 24,000 characters" in await reply_to(admin, "/skills enable over")
    admin.say("/skills enable under")
    await repodesk.telegram.until(lambda: "Approve" in admin.bot_messages[-1].buttons)


async def test_a_repositorys_file_is_read_up_to_four_mebibytes(repodesk):
    repodesk.repo.commit({"under.txt": "x" * 4 * MIB, "over.txt": "x" * (4 * MIB + 1)})
    uses = [
        Use("read_file", repo=REPO, path=f"{name}.txt", ref=repodesk.repo.head) for name in ("under", "over")
    ]

    under, over = await tool_results(repodesk, repodesk.member(), *uses)

    assert "the line has 4,194,304 characters" in under and len(under) < 3000
    assert "over the 4.0 MB limit" in over


async def test_bottomless_source_costs_its_file_no_definition(repodesk):
    repodesk.repo.commit({"deep.js": "function total() {}\n" + "[" * 100_000 + "]" * 100_000})
    use = Use("outline_file", repo=REPO, path="deep.js", ref=repodesk.repo.head)
    assert "1-1| function total()" in (await tool_results(repodesk, repodesk.member(), use))[0]


@pytest.mark.slow
async def test_a_repository_with_too_many_files_says_so(tmp_path):
    def git(*arguments, given=""):
        command = ["git", f"--git-dir={tmp_path}", *arguments]
        return subprocess.check_output(command, input=given, text=True).strip()

    git("init", "--quiet", "--bare")
    inner = f"100644 blob {git('hash-object', '-w', '--stdin')}"
    for _ in range(2):
        inner = "040000 tree " + git("mktree", given="".join(f"{inner}\t{n:0200}\n" for n in range(1000)))

    with pytest.raises(Problem, match="too many files"):
        await Tree.load(tmp_path, inner.split()[-1])
