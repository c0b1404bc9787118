"""A repository's standing rules for coding tasks. Only people set them: no file of the repository does."""

from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, Field, StringConstraints

from models.coding.patch import PatchLimits
from models.frozen import Frozen
from models.resources import Versioned
from models.rows import TenantRow, document, parent

Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000, pattern=r"^[^\x00]*$")
]


class Rules(Frozen):
    model_config = ConfigDict(extra="forbid")

    setup: tuple[Line, ...] = Field((), max_length=10, description="Run once, with the registries in reach")
    checks: tuple[Line, ...] = Field((), max_length=10, description="Run after Codex, with no network")
    repairs: int = Field(2, ge=0, le=10, description="How often failed checks go back to Codex before a push")
    github_repairs: int = Field(0, ge=0, le=10, description="How often a task repairs failed GitHub checks")
    protected_paths: tuple[Line, ...] = Field((), max_length=100)
    limits: PatchLimits = PatchLimits()
    start_directly: bool = Field(False, description="A direct request starts without an approval card")
    label: Line = Field("repodesk", description="Putting this label on an issue asks for a task")


class CodingPolicy(TenantRow, Versioned, table=True):
    __tablename__ = "coding_policies"

    repository_id: UUID = parent("repositories", index=False, unique=True)
    rules: Rules = document(Rules)
