"""The tools with which the model reads source."""

from pydantic import Field

from activities.feature import Feature
from activities.source.pins import open_pinned
from activities.tools.tool import ToolOutput, ToolUse, tool
from models.frozen import Frozen


class InRepository(Frozen):
    repo: str = Field(description="owner/name")


class Folder(InRepository):
    path: str | None = Field(None, description="A folder; leave out for the root")


class Search(InRepository):
    query: str = Field(description="Literal text, in any letter case")
    path: str | None = Field(None, description="Search only this folder")


class Lines(InRepository):
    path: str
    start_line: int | None = None
    end_line: int | None = None


@tool
async def list_files(use: ToolUse, folder: Folder) -> ToolOutput:
    """Lists the files and folders in a folder of a repository."""
    pinned = await open_pinned(use, folder.repo)
    return pinned.cite(await pinned.snapshot.list_files(folder.path or ""))


@tool
async def search_code(use: ToolUse, search: Search) -> ToolOutput:
    """Finds the lines of a repository that hold some text, such as a name or an error message."""
    pinned = await open_pinned(use, search.repo)
    return pinned.cite(await pinned.snapshot.search(search.query, search.path or ""))


@tool
async def read_file(use: ToolUse, lines: Lines) -> ToolOutput:
    """Reads a file of a repository, or a range of its lines, with line numbers."""
    pinned = await open_pinned(use, lines.repo)
    return pinned.cite(await pinned.snapshot.read(lines.path, lines.start_line, lines.end_line))


FEATURE = Feature(order=30, tools=[list_files, search_code, read_file])
