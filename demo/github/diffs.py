"""Changed files as GitHub lists them, from real git, and the lines on which a comment may stand."""

import re
from dataclasses import dataclass

from demo.github.gitstore import GitStore
from demo.github.wire import Json

PATCH_LINES = 3_000  # GitHub leaves out the patch of a file with a very large change
_STATUS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str
    patch: str
    previous_path: str | None

    def hunk_at(self, side: str, line: int) -> str | None:
        """The hunk that shows this line of the old (LEFT) or new (RIGHT) file."""
        headers = list(_HUNK.finditer(self.patch))
        for header, following in zip(headers, [*headers[1:], None], strict=False):
            start, count = header.group(1, 2) if side == "LEFT" else header.group(3, 4)
            if int(start) <= line < int(start) + int(count or 1):
                return self.patch[header.start() : following.start() if following else None]
        return None

    def json(self) -> Json:
        signs = [line[:1] for line in self.patch.split("\n")]
        counts = {"additions": signs.count("+"), "deletions": signs.count("-")}
        shown: Json = {"filename": self.path, "status": self.status, **counts}
        if self.previous_path:
            shown["previous_filename"] = self.previous_path
        if self.patch and len(signs) <= PATCH_LINES:
            shown["patch"] = self.patch
        return shown


def diff_text(git: GitStore, old: str, new: str) -> str:
    return git.output("diff", "--find-renames", old, new).decode(errors="replace")


def changed_files(git: GitStore, old: str, new: str) -> list[FileChange]:
    names = git.output("diff", "--find-renames", "--name-status", "-z", old, new).decode(errors="replace")
    fields = iter(names.split("\0")[:-1])
    sections = iter(re.split(r"^diff --git ", diff_text(git, old, new), flags=re.MULTILINE)[1:])
    changes = []
    for status in fields:
        previous = next(fields) if status[0] == "R" else None
        section = next(sections)
        if status == "T":  # git shows a change of type as a removal and an addition
            section = next(sections)
        patch = section[first.start() :].removesuffix("\n") if (first := _HUNK.search(section)) else ""
        changes.append(FileChange(next(fields), _STATUS[status[0]], patch, previous))
    return changes


def moved_line(git: GitStore, old: str, new: str, path: str, line: int) -> int | None:
    """Where a line of `old` is in `new`, or None if it was changed."""
    shift = 0
    for header in _HUNK.finditer(git.run("diff", "--unified=0", old, new, "--", f":(literal){path}")):
        start, removed, added = int(header[1]), int(header[2] or 1), int(header[4] or 1)
        if start <= line < start + removed:
            return None
        if start + max(removed, 1) <= line:
            shift += added - removed
    return line + shift
