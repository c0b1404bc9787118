"""What a patch changes, and when that needs a person's approval of its own."""

from collections.abc import Sequence

from pydantic import Field

from models.frozen import Frozen
from models.text.path_patterns import matches_any
from models.text.shorten import counted

# These run with the repository's secrets once pushed, or decide who reviews and what is fetched.
ALWAYS_PROTECTED = (".github/workflows", ".github/actions", "CODEOWNERS", ".gitmodules")
# Past this a patch is not even stored.
LARGEST_PATCH_BYTES = 16 * 2**20


class Change(Frozen):
    """One path. A rename is a deletion and an addition, so that both names are judged."""

    path: str
    added: int = 0
    removed: int = 0
    binary_bytes: int = 0
    link: bool = False  # a symbolic link or a submodule, which points at something that is not in the patch


class PatchLimits(Frozen):
    files: int = Field(50, ge=1)
    lines: int = Field(2000, ge=1)
    binary_bytes: int = Field(2**20, ge=0)


def is_protected(path: str, patterns: Sequence[str] = ()) -> bool:
    """Whether the path matches a protected pattern. Letter case is ignored, as on some file systems."""
    return matches_any(path.casefold(), map(str.casefold, (*ALWAYS_PROTECTED, *patterns)))


def concerns(changes: Sequence[Change], protected: Sequence[str], limits: PatchLimits) -> list[str]:
    """Why this patch needs its own approval, in words for its card. Empty when it needs none."""
    found = []
    if guarded := [change.path for change in changes if is_protected(change.path, protected)]:
        found.append(f"It changes protected paths: {_some(guarded)}.")
    if links := [change.path for change in changes if change.link]:
        found.append(f"It adds or changes links or submodules: {_some(links)}.")
    for amount, limit, unit in (
        (len(changes), limits.files, "files"),
        (sum(change.added + change.removed for change in changes), limits.lines, "lines"),
        (sum(change.binary_bytes for change in changes), limits.binary_bytes, "bytes of binary files"),
    ):
        if amount > limit:
            found.append(f"It changes {amount:,} {unit}; the limit is {limit:,}.")
    return found


def diffstat(changes: Sequence[Change]) -> str:
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    return f"{counted(len(changes), 'file')} changed, +{added:,} −{removed:,}"


def _some(paths: Sequence[str], most: int = 10) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")
