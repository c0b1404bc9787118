"""Outlines, definitions and references. While an index builds, a plain search answers, and says so."""

import asyncio
import re
from collections.abc import Container

from infra.source.contents import is_peripheral, lines_of
from infra.source.languages import TITLES, language_of
from infra.source.page import Page, counted, excerpt
from infra.source.snapshot import NotText, Snapshot
from infra.source.symbols import Definition, Symbol, symbols_of
from models.failures import Problem
from models.source import Reading

INDEX_PATIENCE = 10
LONGEST_NAME = 300
SHOWN_DEFINITIONS = 30
BODY_LINES = 60
SHOWN_USES = 80
OUTLINE_CHARACTERS = 16_000
MINOR_KINDS = ("variable", "declaration")
KEYWORD = re.compile(r"^(?:(?:async|class|def|fn|func|function|interface|struct|enum|trait|type)\s+)+")
BUILDING = "The symbol index is still being built"


async def is_indexed(snapshot: Snapshot, patience: float) -> bool:
    try:
        await asyncio.wait_for(snapshot.symbols.build(), patience)
    except TimeoutError:
        return False
    return True


async def outline(snapshot: Snapshot, path: str, start_line: int | None = None) -> Reading:
    entry = snapshot.tree.file(path)
    try:
        length = counted(len(await snapshot.lines(entry)), "line")
    except NotText as what:
        return Reading(text=str(what))
    if not language_of(entry.path):
        return Reading(text=f"{entry.path} ({length}) has no outline: those cover {TITLES}. Read it instead.")
    symbols = await symbols_of(snapshot.tree, entry)
    if not symbols:
        why = "could not be parsed" if symbols is None else "defines nothing"
        return Reading(text=f"{entry.path} ({length}) {why}. Read it instead.")
    page, cut = Page(OUTLINE_CHARACTERS), ""
    for symbol in symbols:
        indent = "  " * len(symbol.owner.split(".")) if symbol.owner else ""
        line = f"{symbol.line}-{symbol.end}| {indent}{symbol.text}"
        if symbol.line >= (start_line or 0) and not page.quote(entry.path, symbol.line, line):
            cut = f"[Cut. For the rest, ask for the outline from start_line {symbol.line}.]"
            break
    return page.reading(header=f"{entry.path}, {length}", footer=cut)


async def definition(
    snapshot: Snapshot, symbol: str, path: str = "", patience: float = INDEX_PATIENCE
) -> Reading:
    owners, name = _name(symbol)
    scope = _scope(snapshot, path)
    if not await is_indexed(snapshot, patience):
        return await _searched(snapshot, name, path, BUILDING)
    header = ""
    if not (found := [item for item in await snapshot.symbols.named(name) if item.file.path in scope]):
        header = f"Nothing is named exactly {name}. These have it in their name:"
        found = [item for item in await snapshot.symbols.named_like(name) if item.file.path in scope]
    if not found:
        return await _searched(snapshot, name, path, f"No definition of {name} is indexed ({TITLES})")
    found = [item for item in found if item.symbol.name == name] or found
    found = [item for item in found if _belongs(item, owners)] or found
    found.sort(key=_prominence)
    if len(found) == 1 and not header:
        return await _with_body(snapshot, found[0])
    page = Page()
    shown = sum(
        page.quote(item.file.path, item.symbol.line, _located(item)) for item in found[:SHOWN_DEFINITIONS]
    )
    cut = f"[Cut: {shown} of {len(found):,}. For the rest, give a path, or a name such as Class.method.]"
    return page.reading(header=header, footer=cut if shown < len(found) else "")


async def references(
    snapshot: Snapshot, symbol: str, path: str = "", patience: float = INDEX_PATIENCE
) -> Reading:
    _, name = _name(symbol)
    scope = _scope(snapshot, path)
    if not await is_indexed(snapshot, patience):
        return await _searched(snapshot, name, path, BUILDING)
    uses = {file: lines for file, lines in (await snapshot.symbols.uses(name)).items() if file.path in scope}
    if not uses:
        return await _searched(snapshot, name, path, f"No indexed code ({TITLES}) uses the name {name}")
    ranked = sorted(uses, key=lambda file: (is_peripheral(file.path), -len(uses[file]), file.path))
    shown_files = ranked[: SHOWN_USES // 2]
    total = sum(map(len, uses.values()))
    per_file = SHOWN_USES if total <= SHOWN_USES else SHOWN_USES // len(shown_files)
    contents = await snapshot.tree.contents(entry.blob for entry in shown_files)
    definitions = await snapshot.symbols.defined_in(shown_files)
    page, shown = Page(), 0
    for entry in shown_files:
        lines = lines_of(contents[entry.blob])
        defined = [symbol for file, symbol in definitions if file == entry and symbol.kind not in MINOR_KINDS]
        for number in uses[entry][:per_file]:
            text = excerpt(lines[number - 1], lines[number - 1].find(name))
            shown += page.quote(
                entry.path, number, f"{entry.path}:{number}: {text}{_enclosing(defined, number)}"
            )
    return page.reading(
        header=f"{name} is used on {counted(total, 'line')} of {counted(len(uses), 'file')}, by name",
        footer=f"[Cut: {shown} of {total:,} lines. For the rest, give a path.]" if shown < total else "",
    )


def _enclosing(symbols: list[Symbol], number: int) -> str:
    around = [symbol for symbol in symbols if symbol.line <= number <= symbol.end]
    innermost = max(around, key=lambda symbol: (symbol.line, len(symbol.owner)), default=None)
    return f"  [in {innermost.full_name}]" if innermost else ""


def _scope(snapshot: Snapshot, path: str) -> Container[str]:
    return {entry.path for entry in snapshot.tree.under(path)} if path else snapshot.tree.entries


def _name(typed: str) -> tuple[list[str], str]:
    """Splits a typed symbol into its owners and its name.

    `def Order.total()`, `Order::total` and `Order#total` are all `total`, owned by `Order`.
    """
    bare = KEYWORD.sub("", typed[:LONGEST_NAME].strip().strip("`'\"@").encode(errors="replace").decode())
    bare = re.sub(r"(?<!operator)\([^()]*\)[:;]?$|<[\w\s,]*>", "", bare)
    parts = [part.strip(" ()*") for part in re.split(r"::|\.|(?<=\w)#|->", bare)]
    if not parts[-1] or len(typed) > LONGEST_NAME:
        raise Problem("Give the name of one function, class or other symbol, such as Order.total.")
    return parts[:-1], parts[-1]


def _belongs(item: Definition, owners: list[str]) -> bool:
    """Whether the definition lies within all these owners: classes, modules or packages."""
    return set(owners) <= {*item.symbol.owner.split("."), *re.split(r"[/.]", item.file.path)}


def _prominence(item: Definition) -> tuple[bool, bool, int, bool, str, int]:
    file, symbol = item
    minor = symbol.kind in MINOR_KINDS
    return is_peripheral(file.path), minor, len(symbol.name), bool(symbol.owner), file.path, symbol.line


def _located(item: Definition) -> str:
    file, symbol = item
    return (
        f"{file.path}:{symbol.line}: {symbol.text}  [{symbol.kind} {symbol.full_name}, to line {symbol.end}]"
    )


async def _with_body(snapshot: Snapshot, item: Definition) -> Reading:
    file, symbol = item
    body = await snapshot.read(file.path, symbol.line, min(symbol.end, symbol.line + BODY_LINES - 1))
    return body.model_copy(update={"text": f"{_located(item)}\n{body.text}"})


async def _searched(snapshot: Snapshot, name: str, path: str, why: str) -> Reading:
    found = await snapshot.search(name, path)
    return found.model_copy(update={"text": f"{why}, so this is a plain search.\n{found.text}"})
