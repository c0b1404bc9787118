"""Numbers the lines of a unified diff, so that a model can cite them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class PatchLine(NamedTuple):
    text: str
    old: int | None = None  # its number before the change
    new: int | None = None  # and after it


def numbered_patch(patch: str) -> Iterator[PatchLine]:
    """One file's hunks, and any headers before them."""
    old = new = 0
    for line in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(line):
            old, new = max(int(hunk[1]), 1), max(int(hunk[2]), 1)
            yield PatchLine(line)
        elif not new or line.startswith("\\"):
            yield PatchLine(line)
        elif line.startswith("-"):
            yield PatchLine(f"was {old}|{line}", old=old)
            old += 1
        elif line.startswith("+"):
            yield PatchLine(f"{new}|{line}", new=new)
            new += 1
        else:
            yield PatchLine(f"{new}|{line}", old, new)
            old, new = old + 1, new + 1


def citing_note(head: str, base: str) -> str:
    return f"[Lines are numbered at {head[:10]}. Cite a removed one as path:line@{base[:10]}.]"
