"""The repository map: its folders, and the definitions that are referenced most."""

import asyncio
import math
import posixpath
from collections import Counter, defaultdict

from infra.source.contents import is_peripheral
from infra.source.navigation import BUILDING, INDEX_PATIENCE, MINOR_KINDS, is_indexed
from infra.source.page import Page, counted
from infra.source.snapshot import Snapshot
from infra.source.symbols import Definition
from infra.source.tree import Entry, Kind
from models.source import Reading

SHOWN_FOLDERS = 40
SHOWN_FILES = 30
NAMES_PER_FILE = 8


async def repository_map(snapshot: Snapshot, path: str = "", patience: float = INDEX_PATIENCE) -> Reading:
    entries = snapshot.tree.under(path)
    if not entries:
        return Reading(text="This commit has no files.")
    root = posixpath.commonpath([posixpath.dirname(entry.path) for entry in entries])
    page = Page()
    for line in _layout(root, entries):
        page.add(line)
    if not await is_indexed(snapshot, patience):
        return page.reading(footer=f"[{BUILDING}, so the main definitions are missing.]")
    files = [entry for entry in entries if entry.kind is Kind.FILE]
    files = [entry for entry in files if not is_peripheral(entry.path)] or files
    definitions, popularity = await asyncio.gather(
        snapshot.symbols.defined_in(files), snapshot.symbols.popularity()
    )
    wanted = {entry.path for entry in files}
    central = await asyncio.to_thread(
        _central, [item for item in definitions if item.file.path in wanted], popularity
    )
    for line in ["Most used definitions:", *central] if central else []:
        page.add(line)
    return page.reading(footer="[A summary. Map a folder for more, or outline a file.]")


def _layout(root: str, entries: list[Entry]) -> list[str]:
    sizes: Counter[str] = Counter()
    for entry in entries:
        folder = entry.path
        while (folder := folder.rpartition("/")[0]) != root:
            sizes[folder] += 1

    def interest(folder: str) -> tuple[bool, bool, int]:
        nested = posixpath.dirname(folder) != root
        return nested, is_peripheral(f"{folder}/"), -sizes[folder]

    endings = Counter(posixpath.splitext(entry.path)[1] for entry in entries)
    kinds = ", ".join(f"{count:,} {ending}" for ending, count in endings.most_common(6) if ending)
    lines = [
        f"{root or 'The repository'} has {counted(len(entries), 'file')}" + (f": {kinds}" if kinds else "")
    ]
    for folder in sorted(sorted(sizes, key=interest)[:SHOWN_FOLDERS]):
        lines.append(f"{folder}/  {counted(sizes[folder], 'file')}")
    if loose := [entry.path for entry in entries if posixpath.dirname(entry.path) == root]:
        lines.append(
            "Files at the top: " + ", ".join(loose[:SHOWN_FILES]) + (", …" if loose[SHOWN_FILES:] else "")
        )
    if submodules := [entry.path for entry in entries if entry.kind is Kind.SUBMODULE]:
        lines.append("Submodules: " + ", ".join(submodules[:SHOWN_FILES]))
    return lines


def _central(definitions: list[Definition], popularity: dict[str, int]) -> list[str]:
    namesakes = Counter(item.symbol.name for item in definitions)
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for file, symbol in definitions:
        if symbol.kind not in (*MINOR_KINDS, "method", "module") and not symbol.name.startswith("_"):
            # Uses are matched by name, and a plain word such as `name` is mostly some other variable.
            plain = symbol.name.isalpha() and symbol.name.islower()
            uses = popularity.get(symbol.name, 0) / namesakes[symbol.name]
            scores[file.path][symbol.name] = math.sqrt(uses) * (0.2 if plain else 1)
    best = {path: Counter(names).most_common(NAMES_PER_FILE) for path, names in scores.items()}
    paths = sorted(best, key=lambda path: (-sum(score for _, score in best[path]), path))[:SHOWN_FILES]
    return [f"{path}: {', '.join(name for name, _ in best[path])}" for path in paths]
