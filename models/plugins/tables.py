"""An installed plugin, and the grants without which none of its tools reaches a workspace."""

import hashlib
import re
from uuid import UUID

from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.plugins.mcp import OfferedTool
from models.resources import Versioned
from models.rows import Row, TenantRow, document, parent, prose

_LONGEST_TOOL_NAME = 64


class Plugin(Row, Versioned, table=True):
    __tablename__ = "plugins"

    name: str = Field(unique=True)
    location: str = prose()  # its program or host, without arguments or paths, which can hold secrets
    sealed_server: bytes
    timeout_seconds: float
    tools: tuple[OfferedTool, ...] = document(tuple[OfferedTool, ...], default=())
    revision: str | None = None  # None until its tools are discovered
    changed: bool = False  # a call found other tools than these

    @property
    def place(self) -> str:
        return f"plugin:{self.id}"


class PluginGrant(TenantRow, table=True):
    """Allows a workspace one plugin tool. It is valid only while `revision` is the plugin's."""

    __tablename__ = "plugin_grants"
    __table_args__ = (UniqueConstraint("workspace_id", "plugin_id", "tool_name"),)

    plugin_id: UUID = parent("plugins")
    tool_name: str = prose()
    tool: OfferedTool = document(OfferedTool)
    revision: str
    read_only: bool  # the operator's word. What a plugin says of itself counts for nothing


def model_name(plugin: str, tool: str) -> str:
    """A name that providers accept. A plugin's name has no underscore, so no two tools get the same."""
    name = f"{plugin}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and len(name) <= _LONGEST_TOOL_NAME:
        return name
    return f"{safe[: _LONGEST_TOOL_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
