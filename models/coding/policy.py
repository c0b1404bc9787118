"""A repository's standing rules for coding tasks. Only people set them: no file of the repository does."""

import re
from typing import Annotated
from urllib.parse import urlsplit
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from models.coding.patch import PatchLimits
from models.coding.toolchains import parse_tool
from models.frozen import Frozen
from models.resources import Versioned
from models.rows import TenantRow, document, parent

LONGEST_LINE = 1000
MOST_COMMANDS = 30
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}"
_OWN_VARIABLES = re.compile(r"(PATH|HOME|\w*_PROXY|CODEX_\w*|REPODESK_\w*)=", re.IGNORECASE)
_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")

Line = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_LINE, pattern=r"^[^\x00]*$"),
]


def is_variable(line: str) -> bool:
    return bool(re.fullmatch(rf"{VARIABLE_NAME}=.*", line)) and not _OWN_VARIABLES.match(line)


def parse_host(text: str) -> str:
    """`host`, `host:port` or `*.domain`, from one of those or from an address."""
    text = text.strip().strip("'\"").lower()
    try:
        address = urlsplit(text if "://" in text else f"//{text}")
        host, port = (address.hostname or "").rstrip("."), address.port
    except ValueError:
        host, port = "", None
    if not _HOST.fullmatch(host):
        raise ValueError("A host is written as packages.example.com, *.example.com or example.com:8443.")
    return f"{host}:{port}" if port else host


def _variable(line: str) -> str:
    if not is_variable(line):
        raise ValueError("A variable is written as NAME=value. PATH, HOME and the proxy cannot be set.")
    return line


def _tool(text: str) -> str:
    return str(parse_tool(text))


class Rules(Frozen):
    model_config = ConfigDict(extra="forbid")

    setup: tuple[Line, ...] = Field(
        (), max_length=MOST_COMMANDS, description="Run before Codex, with network"
    )
    checks: tuple[Line, ...] = Field(
        (), max_length=MOST_COMMANDS, description="Run after it, with no network"
    )
    only_changed: bool = Field(
        False, description="Skip a check that begins with “cd FOLDER &&” when only other projects changed"
    )
    tools: tuple[Annotated[Line, AfterValidator(_tool)], ...] = Field(
        (), max_length=20, description="Toolchains and services, such as node 22 or postgresql 17"
    )
    environment: tuple[Annotated[Line, AfterValidator(_variable)], ...] = Field(
        (), max_length=MOST_COMMANDS, description="NAME=value, for set-up, Codex and the checks. No secrets"
    )
    public_network: bool = Field(False, description="Set-up may reach any public address")
    hosts: tuple[Annotated[Line, AfterValidator(parse_host)], ...] = Field(
        (), max_length=100, description="The hosts that set-up may reach"
    )
    secrets_for_changes: bool = Field(
        False, description="Set-up keeps its secrets when it runs on Codex's change, which can then read them"
    )
    repairs: int = Field(2, ge=0, le=10, description="How often failed checks go back to Codex before a push")
    github_repairs: int = Field(0, ge=0, le=10, description="How often a task repairs failed GitHub checks")
    protected_paths: tuple[Line, ...] = Field((), max_length=100)
    limits: PatchLimits = PatchLimits()
    start_directly: bool = Field(False, description="A direct request starts without an approval card")
    members_may_start: bool = Field(False, description="With a shared token, every member may start tasks")
    label: Line = Field("repodesk", description="Putting this label on an issue asks for a task")


class CodingPolicy(TenantRow, Versioned, table=True):
    __tablename__ = "coding_policies"

    repository_id: UUID = parent("repositories", index=False, unique=True)
    rules: Rules = document(Rules)
    secret_names: tuple[str, ...] = document(tuple[str, ...], default=())
    sealed_secrets: bytes | None = None  # variables for set-up alone, as JSON

    @property
    def place(self) -> str:
        return f"coding_policy:{self.id}"
