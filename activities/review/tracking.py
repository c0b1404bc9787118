"""Finds each earlier finding again at a new head, through moved lines, renames and rewritten history."""

from collections.abc import Sequence
from pathlib import Path

from activities.review.reviewer import PinnedChange, ReviewCheckout
from infra.review.changes import changed_files, read_lines
from models.github.content import Side
from models.review.diff import FileDiff
from models.review.findings import EarlierFinding, FindingState, Place, locate, place_at


class Files:
    """Both sides of a change. A renamed file goes by its new name on either, as it does on GitHub."""

    def __init__(self, git_dir: Path, copy: ReviewCheckout, changed: Sequence[FileDiff]) -> None:
        self._git_dir, self._copy = git_dir, copy
        self._old_names = {file.path: file.old_path for file in changed}
        self._read: dict[tuple[str, str], list[str]] = {}

    def current_name(self, path: str) -> str:
        renamed = (new for new, old in self._old_names.items() if old == path)
        return path if path in self._old_names else next(renamed, path)

    async def lines(self, path: str, side: Side) -> list[str]:
        at = (
            (self._copy.start, self._old_names.get(path, path))
            if side == "LEFT"
            else (self._copy.change, path)
        )
        if at not in self._read:
            self._read[at] = await read_lines(self._git_dir, *at)
        return self._read[at]


async def follow_findings(
    files: Files, subject: PinnedChange, earlier_head: str | None, known: Sequence[EarlierFinding]
) -> tuple[list[EarlierFinding], set[int]]:
    """The findings at their new places, and the numbers of those whose file may have changed."""
    moves: dict[str, FileDiff] = {}
    if known and earlier_head:
        since = await changed_files(subject.source, earlier_head, subject.head, context=0)
        moves = {file.old_path: file for file in since}
    touched = {old.number for old in known if earlier_head is None or old.fault.place.path in moves}
    return [await _follow(files, old, moves.get(old.fault.place.path)) for old in known], touched


async def _follow(files: Files, old: EarlierFinding, move: FileDiff | None) -> EarlierFinding:
    was = old.fault.place
    path = move.path if move else was.path
    near = move.follow(was.start_line) if move and was.side == "RIGHT" else was.start_line
    if not (lines := await files.lines(path, was.side)):
        return old.model_copy(update={"state": FindingState.FIXED}) if old.state is FindingState.OPEN else old
    if span := locate(was.quote, lines, near):
        place = place_at(path, was.side, lines, span)
    else:
        place = _rewritten(was, path, min(near, len(lines)), len(lines))
    suggestion = old.fault.suggestion if span and place.quote == was.quote else None
    return old.model_copy(
        update={"fault": old.fault.model_copy(update={"place": place, "suggestion": suggestion})}
    )


def _rewritten(was: Place, path: str, start: int, last: int) -> Place:
    """The new place of a finding whose lines were rewritten. Its quote is kept, in case the code returns."""
    end = min(start + was.end_line - was.start_line, last)
    return was.model_copy(update={"path": path, "start_line": start, "end_line": end})
