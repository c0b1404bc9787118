"""Builds a size-limited `Reading`, and records exactly which source lines it includes."""

from models.source import Reading, Span

PAGE_CHARACTERS = 24_000
EXCERPT_CHARACTERS = 200


class Page:
    def __init__(self, characters: int = PAGE_CHARACTERS) -> None:
        self._room = characters
        self._lines: list[str] = []
        self._spans: list[Span] = []
        self._removed: list[Span] = []

    def add(self, line: str) -> bool:
        """False, with nothing added, once the page is full."""
        self._room -= len(line) + 1
        if self._room >= 0:
            self._lines.append(line)
        return self._room >= 0

    def quote(self, path: str, number: int, line: str, *, removed: bool = False) -> bool:
        """Adds a line that shows line `number` of a file, or of its old version in a diff."""
        if not self.add(line):
            return False
        start, spans = number, self._removed if removed else self._spans
        if spans and (spans[-1].path, spans[-1].end) == (path, number - 1):
            start = spans.pop().start
        spans.append(Span(path=path, start=start, end=number))
        return True

    def reading(self, *, header: str = "", footer: str = "") -> Reading:
        lines = [*filter(None, [header]), *self._lines, *filter(None, [footer])]
        return Reading(text="\n".join(lines), spans=tuple(self._spans), removed=tuple(self._removed))


def excerpt(line: str, around: int = 0) -> str:
    """A line without its indentation; of a long one, the part near position `around`."""
    if len(line.strip()) <= EXCERPT_CHARACTERS:
        return line.strip()
    start = max(0, around - EXCERPT_CHARACTERS // 3)
    end = start + EXCERPT_CHARACTERS
    return ("…" if line[:start].strip() else "") + line[start:end].strip() + ("…" if line[end:] else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size_of(size: int) -> str:
    if size < 1024:
        return counted(size, "byte")
    return f"{size / 1024:.0f} KB" if size < 2**20 else f"{size / 2**20:.1f} MB"
