"""The tools that read source. The assistant and `repodesk mcp` share them and their access check."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from pydantic import ConfigDict, Field

from activities.desk import Desk
from activities.source.pins import Reader, open_reader
from activities.tools.tool import Signature, Tool, ToolOutput
from infra.source import history, navigation, refs, repository_map
from models.access import Actor
from models.frozen import Frozen
from models.providers.completions import ToolSpec


class InRepository(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    repo: str


class AtRef(InRepository):
    ref: str | None = Field(None, description="Branch, tag, commit or #PR")


class Folder(AtRef):
    path: str | None = None


class Search(Folder):
    query: str


class Named(Folder):
    symbol: str


class File(AtRef):
    path: str
    start_line: int | None = None


class Lines(File):
    end_line: int | None = None


class Commits(Folder):
    message: str | None = None
    code: str | None = None
    skip: int | None = None


class Comparison(InRepository):
    head: str
    base: str | None = None
    path: str | None = None


class RefNames(InRepository):
    containing: str | None = None


A = TypeVar("A", bound=InRepository)


@dataclass(frozen=True)
class SourceTool:
    spec: ToolSpec
    read: Callable[[Desk, Actor, UUID | None, str], Awaitable[ToolOutput]]

    @property
    def for_runs(self) -> Tool:
        return Tool(
            self.spec, lambda use, arguments: self.read(use.desk, use.run.actor, use.run.id, arguments)
        )


def source_tool(function: Callable[[Reader, A], Awaitable[ToolOutput]]) -> SourceTool:
    signature = Signature.of(function)

    async def read(desk: Desk, actor: Actor, run_id: UUID | None, arguments: str) -> ToolOutput:
        asked = signature.parse(arguments)
        return await function(await open_reader(desk, actor, asked.repo, run_id), asked)

    return SourceTool(signature.spec, read)


@source_tool
async def list_files(reader: Reader, asked: Folder) -> ToolOutput:
    """Lists a folder, or the files that match a pattern such as *.sql. Source tools take repo as owner/name,
    and read its default branch unless given a ref."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.list_files(asked.path or ""))


@source_tool
async def search_code(reader: Reader, asked: Search) -> ToolOutput:
    """Finds the lines that hold some literal text, in any letter case, optionally within a path."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.search(asked.query, asked.path or ""))


@source_tool
async def read_file(reader: Reader, asked: Lines) -> ToolOutput:
    """Reads a file, or a range of its lines, with line numbers."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.read(asked.path, asked.start_line, asked.end_line))


@source_tool
async def map_repository(reader: Reader, asked: Folder) -> ToolOutput:
    """Shows the layout and most used definitions of a repository or folder. Start here for an overview."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await repository_map.repository_map(pinned.snapshot, asked.path or ""))


@source_tool
async def outline_file(reader: Reader, asked: File) -> ToolOutput:
    """Lists a file's classes and functions with their line ranges."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.outline(pinned.snapshot, asked.path, asked.start_line))


@source_tool
async def find_definition(reader: Reader, asked: Named) -> ToolOutput:
    """Finds where a symbol, such as total or Cart.total, is defined."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.definition(pinned.snapshot, asked.symbol, asked.path or ""))


@source_tool
async def find_references(reader: Reader, asked: Named) -> ToolOutput:
    """Finds the code that uses a symbol's name, leaving out comments and strings."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.references(pinned.snapshot, asked.symbol, asked.path or ""))


@source_tool
async def git_history(reader: Reader, asked: Commits) -> ToolOutput:
    """Lists commits, newest first: all, or those that touch path, mention message, or add or remove code."""
    pinned = await reader.at(asked.ref)
    filters = (asked.path or "", asked.message or "", asked.code or "")
    return pinned.cite(await history.history(pinned.snapshot, *filters, skip=asked.skip or 0))


@source_tool
async def git_blame(reader: Reader, asked: Lines) -> ToolOutput:
    """Shows who last changed each line of a file, when, and in which commit."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await history.blame(pinned.snapshot, asked.path, asked.start_line, asked.end_line))


@source_tool
async def compare_refs(reader: Reader, asked: Comparison) -> ToolOutput:
    """Shows the commits and diff that head (a branch, tag, commit or #PR) adds to base. Without base, a
    commit is compared with its parent, and anything else with the default branch."""
    pinned = await reader.at(asked.head)
    base: str | None = await reader.commit(asked.base)
    if not asked.base and (base == pinned.commit or refs.names_commit(asked.head, pinned.commit)):
        base = None
    return pinned.cite(await history.compare(pinned.snapshot, base, asked.path or ""))


@source_tool
async def list_refs(reader: Reader, asked: RefNames) -> ToolOutput:
    """Lists branches, and tags from the highest version down."""
    mirror = reader.desk.mirrors.mirror(reader.reach.mirror_key)
    return ToolOutput((await refs.list_refs(mirror, reader.reach.remote, asked.containing or "")).text)


SOURCE_TOOLS = (
    *(list_files, search_code, read_file),
    *(map_repository, outline_file, find_definition, find_references),
    *(git_history, git_blame, compare_refs, list_refs),
)
