"""Lists the git worktrees of a project folder."""

import asyncio
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from models.failures import Problem


@dataclass(frozen=True)
class Worktree:
    folder: Path
    branch: str


async def worktrees_of(folder: Path) -> list[Worktree]:
    """The folder's git worktrees that still exist. Empty outside a git repository."""
    command = ["git", "-C", str(folder), "worktree", "list", "--porcelain"]
    try:
        listed = await asyncio.to_thread(subprocess.run, command, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        raise Problem("git did not list the worktrees. Is it installed on that machine?") from None
    records = [
        dict(line.partition(" ")[::2] for line in record.splitlines())
        for record in os.fsdecode(listed.stdout).split("\n\n")
    ]
    return [
        Worktree(Path(record["worktree"]), record.get("branch", "detached").removeprefix("refs/heads/"))
        for record in records
        if "HEAD" in record and "prunable" not in record
    ]
