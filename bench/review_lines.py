"""Checks the reviewer's line numbers against git's own, on the latest commits of any repository.

Run: uv run python -m bench.review_lines PATH [COMMITS]
"""

import asyncio
import re
import sys
from collections import Counter
from pathlib import Path

from infra.review.changes import changed_files, read_lines
from infra.source.git import git
from models.review.diff import FileDiff

_BLAMED = re.compile(rb"^([0-9a-f]{40}) (\d+) (\d+)", re.MULTILINE)


async def check_numbers(git_dir: Path, parent: str, commit: str, file: FileDiff, tally: Counter[str]) -> None:
    """Each line of the diff is at its number in the file, and comments are allowed on those lines alone."""
    lines = [line for hunk in file.hunks for line in hunk.lines]
    for side, at, shown in (
        ("LEFT", (parent, file.old_path), {line.old: line.text for line in lines if line.sign != "+"}),
        ("RIGHT", (commit, file.path), {line.new: line.text for line in lines if line.sign != "-"}),
    ):
        stored = dict(enumerate(await read_lines(git_dir, *at), 1))
        allowed = {n for n in stored if file.allows("LEFT" if side == "LEFT" else "RIGHT", n, n)}
        tally["diff lines"] += len(shown)
        tally["wrong"] += sum(stored.get(n) != text for n, text in shown.items()) + len(allowed ^ set(shown))


async def check_moves(git_dir: Path, parent: str, commit: str, file: FileDiff, tally: Counter[str]) -> None:
    """Each line that `git blame` traces to the parent is followed to where blame has it."""
    blame = await git("blame", "--porcelain", f"{parent}..{commit}", "--", file.path, git_dir=git_dir)
    for origin, old, new in _BLAMED.findall(blame.stdout):
        if origin.decode() == parent:
            tally["followed lines"] += 1
            tally["wrong"] += file.follow(int(old)) != int(new)


async def main(path: Path, count: int) -> int:
    git_dir = Path((await git("-C", path.absolute(), "rev-parse", "--absolute-git-dir")).text)
    log = await git("log", "--no-merges", "--min-parents=1", f"-{count}", "--format=%P %H", git_dir=git_dir)
    tally: Counter[str] = Counter(wrong=0)
    for parent, commit in map(str.split, log.text.splitlines()):
        wrong_before = tally["wrong"]
        for file in await changed_files(git_dir, parent, commit):
            tally.update(files=1, renames=file.path != file.old_path, deletions=file.is_deleted)
            if file.hunks:
                await check_numbers(git_dir, parent, commit, file, tally)
        for file in await changed_files(git_dir, parent, commit, context=0):
            if any(hunk.old.stop > 1 for hunk in file.hunks) and not file.is_deleted:
                await check_moves(git_dir, parent, commit, file, tally)
        tally["commits"] += 1
        if tally["wrong"] > wrong_before:
            print(f"differs from git: {commit}")
    print(", ".join(f"{name}: {number:,}" for name, number in tally.items()))
    return min(tally["wrong"], 1)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200)))
