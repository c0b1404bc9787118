"""The tools and services that a policy can name, and the conda-forge package of each."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# In the order of PATH: a later package may bring its own copy of an earlier one's program.
_PACKAGES = {
    "python": "python",
    "node": "nodejs",
    "go": "go-nocgo",
    "rust": "rust",
    "java": "openjdk",
    "maven": "maven",
    "uv": "uv",
    "poetry": "poetry",
    "postgresql": "postgresql",
    "redis": "redis-server",
}
_ALIASES = {"nodejs": "node", "node.js": "node", "golang": "go", "openjdk": "java", "postgres": "postgresql"}
_WRITTEN = re.compile(r"([a-z.]+?)(?:[\s@=:-]*v?(\d{1,3}(?:\.\d{1,3}){0,2})(?:\.[x*])?)?")
SERVICES = ("postgresql", "redis")


class Tool(NamedTuple):
    name: str
    version: str = ""  # empty for the newest

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def packages(self) -> list[str]:
        spec = _PACKAGES[self.name] + (f" {self.version}.*" if self.version else "")
        return [spec, "pip"] if self.name == "python" else [spec]


def known_name(name: str) -> str | None:
    name = _ALIASES.get(name, name)
    return name if name in _PACKAGES else None


def parse_tool(text: str) -> Tool:
    """Reads `node 22`, `Node@22.x` or `postgres:17`."""
    found = _WRITTEN.fullmatch(text.strip().lower())
    if not (found and (name := known_name(found[1]))):
        raise ValueError(f"A tool is one of {', '.join(_PACKAGES)}, with a version if you like: node 22.")
    return Tool(name, found[2] or "")


def in_path_order(written: Iterable[str]) -> list[Tool]:
    """Of two versions of one tool, the later is kept."""
    tools = {tool.name: tool for tool in map(parse_tool, written)}
    return [tools[name] for name in _PACKAGES if name in tools]
