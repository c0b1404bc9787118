"""How to reach an MCP server, what it offers, and what it answers."""

import hashlib
import json
from collections.abc import Iterable

from pydantic import Field, JsonValue

from models.frozen import Frozen


class StdioServer(Frozen):
    command: tuple[str, ...]
    env: dict[str, str] = Field(default_factory=dict)


class HttpServer(Frozen):
    url: str
    headers: dict[str, str] = Field(default_factory=dict)


Server = StdioServer | HttpServer


class OfferedTool(Frozen):
    name: str
    description: str
    parameters: dict[str, JsonValue]


class PluginResult(Frozen):
    text: str
    is_error: bool = False


def revision_of(tools: Iterable[OfferedTool]) -> str:
    """A digest of all that a model would be told about the tools, regardless of their order."""
    described = sorted(json.dumps(tool.model_dump(), sort_keys=True) for tool in tools)
    return hashlib.sha256("\n".join(described).encode()).hexdigest()[:16]
