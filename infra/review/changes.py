"""Reads changes and files from git's objects. A commit's own configuration never affects how."""

import re
from collections.abc import Iterator
from pathlib import Path

from infra.sandbox.origin import Origin
from infra.source.git import git
from models.failures import Problem
from models.review.diff import FileDiff, parse_hunks

_TRANSFER_SECONDS = 900
_LARGEST_FILE = 8 * 2**20
_RAW = re.compile(rb":\d+ \d+ \w+ \w+ (?:R\d*\0([^\0]*)|([A-Z])\d*)\0([^\0]*)\0")


async def merge_base(git_dir: Path, base: str, head: str) -> str:
    found = await git("merge-base", base, head, git_dir=git_dir, check=False)
    if found.code:
        raise Problem("The base and the head have no history in common, so there is no change to review.")
    return found.text


async def changed_files(git_dir: Path, old: str, new: str, *, context: int = 3) -> list[FileDiff]:
    options = ("-r", "-z", "--raw", "--patch", "--find-renames", f"--unified={context}")
    return list(_files((await git("diff-tree", *options, old, new, git_dir=git_dir)).stdout))


async def read_lines(git_dir: Path, commit: str, path: str) -> list[str]:
    """A file's lines at a commit, split as git splits them. Empty if the commit has no such file."""
    if "\0" in path or len(path) > 4096:
        return []
    blob = await git(
        "cat-file", "blob", f"{commit}:{path}", git_dir=git_dir, limit=_LARGEST_FILE, check=False
    )
    if blob.code or blob.cut or not blob.stdout:
        return []
    return blob.stdout.decode(errors="replace").removesuffix("\n").split("\n")


async def copy_change(source: Path, origin: Origin, *, base: str, start: str, head: str) -> str:
    """Copies the base and the head with their history, and returns the head. `start` is `origin/base`."""
    await git("init", "--quiet", "--bare", "--shared=0644", origin.path)
    await git(
        *("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--keep", "--update-shallow", "--", source),
        *{base, head},
        git_dir=origin.path,
        timeout=_TRANSFER_SECONDS,
    )
    await origin.show_branch("base", start)
    return head


def _files(report: bytes) -> Iterator[FileDiff]:
    """Parses git's diff output, which lists each file's status and names, then each file's patch."""
    entries, position = [], 0
    while entry := _RAW.match(report, position):
        entries.append(entry)
        position = entry.end()
    patches = iter((b"\n" + report[position + 1 :]).split(b"\ndiff --git ")[1:])
    for renamed_from, status, path in (entry.groups() for entry in entries):
        patch = next(patches)
        if status == b"T":  # a change of type is shown as a removal and an addition
            patch += b"\n" + next(patches)
        yield FileDiff(
            path=path.decode(errors="replace"),
            old_path=(renamed_from or path).decode(errors="replace"),
            hunks=parse_hunks(patch.decode(errors="replace")),
            is_deleted=status == b"D",
        )
