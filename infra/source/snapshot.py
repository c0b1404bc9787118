"""Reads one commit's files for a model, within size limits, and says what was cut or is missing."""

import posixpath

from infra.source.contents import is_binary, lines_of, printable
from infra.source.page import Page, counted, size_of
from infra.source.search import search
from infra.source.symbols import Symbols
from infra.source.texts import Texts
from infra.source.tree import LARGEST_FILE, Entry, Kind, Tree
from models.failures import Problem
from models.source import Reading
from models.text.decoding import caution

LISTED_ENTRIES = 500
READ_LINES = 400
LINE_CHARACTERS = 2000
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
NOTES = {Kind.HUGE: "  (too large to read)", Kind.LINK: "  (symbolic link)", Kind.SUBMODULE: "  (submodule)"}


class NotText(Problem):
    """Says what a file is instead."""


class Snapshot:
    def __init__(self, tree: Tree, texts: Texts, symbols: Symbols) -> None:
        self.commit = tree.commit
        self.tree = tree
        self.texts = texts
        self.symbols = symbols

    async def list_files(self, path: str = "") -> Reading:
        """What a folder holds, or the files that match a pattern such as `*.py`."""
        folder = self.tree.clean(path)
        names: dict[str, None] = {}
        for entry in self.tree.under(path):
            end = entry.path.find("/", len(folder) + 1) + 1 if folder in self.tree.folders else 0
            names[entry.path[:end] or entry.path + NOTES.get(entry.kind, "")] = None
        if not names:
            return Reading(text="This commit has no files.")
        page = Page()
        folders_first = sorted(names, key=lambda name: not name.endswith("/"))
        shown = sum(map(page.add, folders_first[:LISTED_ENTRIES]))
        example = posixpath.join(folder, "s*") if folder in self.tree.folders else "src/*.py"
        cut = f"[Cut: {shown} of {len(names):,} entries. For the rest, list a pattern such as {example}]"
        return page.reading(footer=cut if shown < len(names) else "")

    async def search(self, query: str, path: str = "", regex: bool | None = None) -> Reading:
        return await search(self.tree, self.texts, query, path, regex)

    async def read(self, path: str, start_line: int | None = None, end_line: int | None = None) -> Reading:
        entry = self.tree.file(path)
        try:
            lines, content = await self._text(entry)
        except NotText as what:
            return Reading(text=str(what))
        wanted = line_range(entry, len(lines), start_line, end_line)
        page, last = Page(), 0
        for number in wanted[:READ_LINES]:
            if not page.quote(entry.path, number, f"{number}| {clipped(lines[number - 1])}"):
                break
            last = number
        return page.reading(
            header=f"{entry.path}, lines {wanted.start}-{last} of {len(lines)} {caution(content)}".rstrip(),
            footer=f"[Cut. For the rest, read from start_line {last + 1}.]" if last < wanted[-1] else "",
        )

    async def lines(self, entry: Entry) -> list[str]:
        """A file's lines, at least one, or else `NotText`."""
        return (await self._text(entry))[0]

    async def _text(self, entry: Entry) -> tuple[list[str], bytes]:
        if entry.kind is Kind.SUBMODULE:
            raise NotText(f"{entry.path} is a submodule: another repository, at its commit {entry.blob}.")
        if entry.kind is Kind.HUGE:
            limit = size_of(LARGEST_FILE)
            raise NotText(
                f"{entry.path} is too large to read: {size_of(entry.size)}, over the {limit} limit."
            )
        content = await self.tree.content(entry)
        if entry.kind is Kind.LINK:
            raise NotText(self._link(entry, printable(content[:500])))
        if is_binary(content):
            raise NotText(f"{entry.path} is a binary file of {size_of(entry.size)}.")
        if content.startswith(LFS_POINTER):
            raise NotText(f"{entry.path} is stored in Git LFS: the repository holds only a pointer to it.")
        if not (lines := lines_of(content)):
            raise NotText(f"{entry.path} is an empty file.")
        return lines, content

    def _link(self, entry: Entry, target: str) -> str:
        inside = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), target))
        if self.tree.has(inside):
            return f"{entry.path} is a symbolic link to {inside}. Use that path instead."
        return f"{entry.path} is a symbolic link to {target}, which is not in the repository."


def line_range(entry: Entry, length: int, start_line: int | None, end_line: int | None) -> range:
    """Models write 0 or -1 for "no bound"."""
    start = max(start_line or 1, 1)
    end = end_line if end_line and end_line > 0 else length
    if start > length:
        raise Problem(f"{entry.path} has only {counted(length, 'line')}.")
    if end < start:
        raise Problem(f"end_line ({end}) is before start_line ({start}).")
    return range(start, min(end, length) + 1)


def clipped(line: str) -> str:
    if len(line) <= LINE_CHARACTERS:
        return line
    return f"{line[:LINE_CHARACTERS]}… [cut: the line has {len(line):,} characters; search shows other parts]"
