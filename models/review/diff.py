"""A diff as numbered lines: which can take a comment, where a line moved, and what is not reviewed yet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2s
from typing import NamedTuple

from models.github.content import Side

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_AROUND_NEWS = 6
_LONGEST_LINE = 2000


class Line(NamedTuple):
    """On the side that lacks it, its number is that of the next line there."""

    sign: str
    old: int
    new: int
    text: str


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    hunks: tuple[Hunk, ...]
    is_deleted: bool = False

    def allows(self, side: Side, start: int, end: int) -> bool:
        """Whether GitHub takes a comment on these lines: one hunk must show them all."""
        shown = (hunk.old if side == "LEFT" else hunk.new for hunk in self.hunks)
        return any(start in lines and end in lines for lines in shown)

    def follow(self, old: int) -> int:
        """Where an old line is now, or what stands in its place."""
        shift = 0
        for hunk in self.hunks:
            if old < hunk.old.start:
                break
            if old in hunk.old:
                return next(line.new for line in hunk.lines if line.old == old and line.sign != "+")
            shift = hunk.new.stop - hunk.old.stop
        return old + shift

    def fingerprints(self) -> tuple[str, ...]:
        """A hash of each changed line, without its number or context, so that a rebase does not alter it."""
        return tuple(mark for hunk in self.hunks for _, mark in _fingerprints(hunk))

    def unseen(self, seen: Sequence[str] = ()) -> list[str]:
        """The changes whose fingerprints are not among these, and the lines around them, as numbered text."""
        left, shown = Counter(seen), []
        for hunk in self.hunks:
            wanted: set[int] = set()
            for index, mark in _fingerprints(hunk):
                left[mark] -= 1
                if left[mark] < 0:
                    wanted.update(range(max(index - _AROUND_NEWS, 0), index + _AROUND_NEWS + 1))
            for index, line in enumerate(hunk.lines):
                if index in wanted:
                    shown += ["@@"] * (index - 1 not in wanted) + [_numbered(line)]
        return shown


def parse_hunks(patch: str) -> tuple[Hunk, ...]:
    rows = iter(patch.split("\n"))  # not splitlines(): to git, a form feed or a lone CR ends no line
    return tuple(_hunk(header, rows) for row in rows if (header := _HEADER.match(row)))


def _hunk(header: re.Match[str], rows: Iterator[str]) -> Hunk:
    before, after = _span(*header.group(1, 2)), _span(*header.group(3, 4))
    old, new, lines = before.start, after.start, []
    while (old < before.stop or new < after.stop) and (row := next(rows, None)) is not None:
        if (sign := row[:1] or " ") != "\\":  # "\ No newline at end of file"
            lines.append(Line(sign, old, new, row[1:]))
            old, new = old + (sign != "+"), new + (sign != "-")
    return Hunk(before, after, tuple(lines))


def _span(start: str, count: str | None) -> range:
    """The lines of a hunk header's range. Git gives an empty range the number of the line before it."""
    first = int(start) + (count == "0")
    return range(first, first + int(count or 1))


def _fingerprints(hunk: Hunk) -> Iterator[tuple[int, str]]:
    """The index and hash of each changed line.

    Each includes its changed neighbours, so that lines which were reordered or taken back count as new.
    """
    for index, line in enumerate(hunk.lines):
        if line.sign != " ":
            near = [
                other.text for other in hunk.lines[max(index - 1, 0) : index + 2] if other.sign == line.sign
            ]
            yield index, blake2s("\n".join([line.sign, line.text, *near]).encode(), digest_size=5).hexdigest()


def _numbered(line: Line) -> str:
    text = line.text if len(line.text) <= _LONGEST_LINE else f"{line.text[:_LONGEST_LINE]} [cut]"
    return f"{line.old if line.sign == '-' else line.new:>5} {line.sign}{text}"
