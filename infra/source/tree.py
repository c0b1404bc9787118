"""The files of one commit. Paths are looked up here and never on a disk, so none can leave the repository."""

import asyncio
import difflib
import fnmatch
import posixpath
import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Self

from infra.source.contents import printable
from infra.source.git import OUTPUT_LIMIT, GitFailed, git
from models.failures import Problem

LARGEST_FILE = 4 * 2**20
LONGEST_PATH = 4096
LISTING_BYTES = 64 * 2**20


class Kind(Enum):
    FILE = "file"
    HUGE = "huge"
    LINK = "link"
    SUBMODULE = "submodule"


class Entry(NamedTuple):
    path: str
    """As shown and typed: bytes that are not UTF-8, and control characters, are backslash escapes."""
    raw_path: bytes
    kind: Kind
    blob: str
    size: int


class Tree:
    def __init__(self, git_dir: Path, commit: str, listing: bytes) -> None:
        self.git_dir = git_dir
        self.commit = commit
        self.entries = {entry.path: entry for entry in map(_entry, listing.split(b"\0")[:-1])}
        self.files = [entry for entry in self.entries.values() if entry.kind is Kind.FILE]
        self.folders = {""}
        for path in self.entries:
            while (path := path.rpartition("/")[0]) not in self.folders:
                self.folders.add(path)

    @classmethod
    async def load(cls, git_dir: Path, commit: str) -> Self:
        arguments = ("ls-tree", "-r", "-z", "--long", commit)
        listing = await git(*arguments, git_dir=git_dir, limit=LISTING_BYTES, check=False)
        if listing.cut:
            raise Problem("The repository has too many files to read: the limit is about 500,000.")
        if listing.code:
            raise GitFailed(listing.cause)
        return await asyncio.to_thread(cls, git_dir, commit, listing.stdout)

    def has(self, path: str) -> bool:
        return path in self.entries or path in self.folders

    def clean(self, typed: str) -> str:
        """The path that a model or a person meant; the root is the empty string."""
        if self.has(typed):
            return typed
        if len(typed) > LONGEST_PATH:
            raise Problem(f"A path has at most {LONGEST_PATH} characters.")
        bare = printable(typed.strip().strip("`'\"").encode(errors="replace"))
        path = posixpath.normpath(bare.lstrip("/"))
        if not self.has(path):
            path = posixpath.normpath(bare.replace("\\", "/").lstrip("/"))
        if path == ".." or path.startswith("../"):
            raise Problem(f"{bare} is outside the repository. Paths start at its root, without `..`.")
        return "" if path == "." else path

    def file(self, typed: str) -> Entry:
        path = self.clean(typed)
        if path in self.folders:
            raise Problem(f"{path or 'The root'} is a folder, not a file. List it to see what it holds.")
        if path not in self.entries:
            raise self.missing(path)
        return self.entries[path]

    def under(self, typed: str) -> list[Entry]:
        """The entries that a file, a folder or a pattern such as `src/*.py` stands for."""
        path = self.clean(typed)
        if path in self.entries:
            return [self.entries[path]]
        if path in self.folders:
            prefix = f"{path}/" if path else ""
            return [entry for entry in self.entries.values() if entry.path.startswith(prefix)]
        pattern = re.compile(fnmatch.translate(path.replace("**/", "*")))
        if matching := [entry for entry in self.entries.values() if pattern.match(entry.path)]:
            return matching
        raise self.missing(path)

    def missing(self, path: str) -> Problem:
        above = path
        while above := posixpath.dirname(above):
            if (entry := self.entries.get(above)) and entry.kind is Kind.SUBMODULE:
                return Problem(f"{above} is a submodule: its files are in another repository.")
            if entry and entry.kind is Kind.LINK:
                return Problem(f"{above} is a symbolic link, which is not followed. Read it for its target.")
        near = self._near(path)
        advice = f"Did you mean {', '.join(near)}?" if near else "List a folder or search to find it."
        return Problem(f"There is no {path} at commit {self.commit[:7]}. {advice}")

    async def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        if not (wanted := list(dict.fromkeys(blobs))):
            return {}
        request = "".join(f"{blob}\n" for blob in wanted).encode()
        batch = await git(
            "cat-file", "--batch", "--buffer", stdin=request, git_dir=self.git_dir, limit=4 * OUTPUT_LIMIT
        )
        contents, position = {}, 0
        for blob in wanted:
            start = batch.stdout.index(b"\n", position) + 1
            end = start + int(batch.stdout[position:start].split()[2])
            contents[blob], position = batch.stdout[start:end], end + 1
        return contents

    async def content(self, entry: Entry) -> bytes:
        return (await self.contents([entry.blob]))[entry.blob]

    def _near(self, path: str) -> list[str]:
        by_name: dict[str, list[str]] = {}
        for known in (*self.entries, *self.folders):
            by_name.setdefault(known.rpartition("/")[2].lower(), []).append(known)
        name = posixpath.basename(path).lower()[:100]
        names = [name] if name in by_name else difflib.get_close_matches(name, by_name, cutoff=0.7)
        parts = set(path.lower().split("/"))
        paths = [known for name in names for known in by_name[name]]
        return sorted(paths, key=lambda known: (-len(parts & set(known.lower().split("/"))), len(known)))[:3]


def batches(entries: Iterable[Entry], size: int) -> list[list[Entry]]:
    """Groups of about `size` bytes, so that memory does not grow with the repository."""
    groups: list[list[Entry]] = []
    room = 0
    for entry in entries:
        if room <= 0:
            groups.append([])
            room = size
        groups[-1].append(entry)
        room -= entry.size
    return groups


def _entry(record: bytes) -> Entry:
    fields, _, path = record.partition(b"\t")
    mode, _, blob, size = fields.decode().split()
    if mode == "160000":
        return Entry(printable(path), path, Kind.SUBMODULE, blob, 0)
    kind = Kind.HUGE if int(size) > LARGEST_FILE else Kind.LINK if mode == "120000" else Kind.FILE
    return Entry(printable(path), path, kind, blob, int(size))
