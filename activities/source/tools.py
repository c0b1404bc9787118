"""The tools that read source. The assistant and `repodesk mcp` share them and their access check."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar
from uuid import UUID

from pydantic import BeforeValidator, ConfigDict, Field

from activities.desk import Desk
from activities.source.find import find_everywhere, find_in
from activities.source.pins import SourceReader, open_reader
from activities.tools.tool import Signature, Tool, ToolOutput
from infra.source import history, navigation, refs, repository_map
from models.access import Actor
from models.frozen import Frozen
from models.providers.completions import ToolSpec


class InRepository(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    repo: str = Field(description="owner/name")


class AtRef(InRepository):
    ref: str | None = Field(None, description="branch, tag, commit or #PR")


class Folder(AtRef):
    path: str | None = Field(None, description="folder, file or glob")


class Search(Folder):
    query: str = Field(description="one line")
    regex: bool | None = Field(None, description="query is an RE2 pattern")


class Question(Folder):
    repo: Annotated[str, BeforeValidator(lambda name: name or "")] = Field(
        default_factory=str, description="owner/name; omit to search all"
    )
    query: str = Field(description="a question, or words that the code may use")


class Named(Folder):
    symbol: str = Field(description="total or Cart.total")


class File(AtRef):
    path: str = Field(description="file")
    start_line: int | None = Field(None, description="from 1")


class Lines(File):
    end_line: int | None = Field(None, description="inclusive")


class Commits(AtRef):
    path: str | None = Field(None, description="file or folder touched")
    message: str | None = Field(None, description="text in the message")
    code: str | None = Field(None, description="text added or removed")
    skip: int | None = Field(None, description="commits to skip")


class Comparison(InRepository):
    head: str = Field(description="branch, tag, commit or #PR")
    base: str | None = Field(None, description="default: a commit's parent, else the default branch")
    path: str | None = Field(None, description="file or folder")


class RefNames(InRepository):
    containing: str | None = Field(None, description="part of a name, or a commit hash")


A = TypeVar("A", bound=InRepository)


class _RepositoryTool(Tool):
    @property
    def needs_repository(self) -> bool:
        return True  # even where `repo` is optional


@dataclass(frozen=True)
class SourceTool:
    spec: ToolSpec
    read: Callable[[Desk, Actor, UUID | None, str], Awaitable[ToolOutput]]
    read_with: Callable[[SourceReader, str], Awaitable[ToolOutput]] | None = None  # checks no access

    @property
    def for_runs(self) -> Tool:
        return _RepositoryTool(
            self.spec, lambda use, arguments: self.read(use.desk, use.run.actor, use.run.id, arguments)
        )


def source_tool(function: Callable[[SourceReader, A], Awaitable[ToolOutput]]) -> SourceTool:
    signature = Signature.of(function)

    async def read(desk: Desk, actor: Actor, run_id: UUID | None, arguments: str) -> ToolOutput:
        asked = signature.parse(arguments)
        if isinstance(asked, Question) and not asked.repo.strip():
            return await find_everywhere(desk, actor, run_id, asked.query, asked.path or "", asked.ref)
        reader = await open_reader(desk, actor, asked.repo, run_id)
        return await desk.mirrors.with_repair(reader.reach.mirror_key, lambda: function(reader, asked))

    return SourceTool(
        signature.spec, read, lambda reader, arguments: function(reader, signature.parse(arguments))
    )


@source_tool
async def find_code(reader: SourceReader, asked: Question) -> ToolOutput:
    """Finds the passages that best answer a question in plain words. Start here. Source tools read the
    default branch unless given a ref."""
    return await find_in(await reader.at(asked.ref), asked.query, asked.path or "")


@source_tool
async def list_files(reader: SourceReader, asked: Folder) -> ToolOutput:
    """Lists a folder, or the files that match a pattern such as *.sql."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.list_files(asked.path or ""))


@source_tool
async def search_code(reader: SourceReader, asked: Search) -> ToolOutput:
    """Finds the lines that hold an exact text or a regular expression, in any letter case."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.search(asked.query, asked.path or "", asked.regex))


@source_tool
async def read_file(reader: SourceReader, asked: Lines) -> ToolOutput:
    """Reads a file, or a range of its lines, with line numbers."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await pinned.snapshot.read(asked.path, asked.start_line, asked.end_line))


@source_tool
async def map_repository(reader: SourceReader, asked: Folder) -> ToolOutput:
    """Shows the layout and most used definitions, for an overview."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await repository_map.repository_map(pinned.snapshot, asked.path or ""))


@source_tool
async def outline_file(reader: SourceReader, asked: File) -> ToolOutput:
    """Lists a file's classes and functions with their line ranges."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.outline(pinned.snapshot, asked.path, asked.start_line))


@source_tool
async def find_definition(reader: SourceReader, asked: Named) -> ToolOutput:
    """Finds where a symbol is defined."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.definition(pinned.snapshot, asked.symbol, asked.path or ""))


@source_tool
async def find_references(reader: SourceReader, asked: Named) -> ToolOutput:
    """Finds the code that uses a symbol's name, leaving out comments and strings."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await navigation.references(pinned.snapshot, asked.symbol, asked.path or ""))


@source_tool
async def git_history(reader: SourceReader, asked: Commits) -> ToolOutput:
    """Lists commits, newest first."""
    pinned = await reader.at(asked.ref)
    filters = (asked.path or "", asked.message or "", asked.code or "")
    return pinned.cite(await history.history(pinned.snapshot, *filters, skip=asked.skip or 0))


@source_tool
async def git_blame(reader: SourceReader, asked: Lines) -> ToolOutput:
    """Shows who last changed each line of a file, when, and in which commit."""
    pinned = await reader.at(asked.ref)
    return pinned.cite(await history.blame(pinned.snapshot, asked.path, asked.start_line, asked.end_line))


@source_tool
async def compare_refs(reader: SourceReader, asked: Comparison) -> ToolOutput:
    """Shows the commits and diff that head adds to base."""
    pinned = await reader.at(asked.head)
    base: str | None = await reader.commit(asked.base)
    if not asked.base and (base == pinned.commit or refs.names_commit(asked.head, pinned.commit)):
        base = None
    return pinned.cite(await history.compare(pinned.snapshot, base, asked.path or ""))


@source_tool
async def list_refs(reader: SourceReader, asked: RefNames) -> ToolOutput:
    """Lists branches and tags. Given a commit, says which release first had it."""
    return ToolOutput((await reader.list_refs(asked.containing or "")).text)


SOURCE_TOOLS = (
    *(find_code, list_files, search_code, read_file),
    *(map_repository, outline_file, find_definition, find_references),
    *(git_history, git_blame, compare_refs, list_refs),
)
