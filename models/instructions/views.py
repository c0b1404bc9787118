"""Instructions and skills as operators send and see them."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, Field

from models.instructions.tables import INSTRUCTION_LENGTH, InstructionScope
from models.resources import Input, Version, View

Wording = Annotated[str, Field(min_length=1, max_length=INSTRUCTION_LENGTH)]


class GuidanceView(View):
    id: UUID
    version: int
    name: str | None = Field(description="A skill's name.")
    reach: InstructionScope
    chat_id: int | None
    topic_id: int
    enabled: bool
    approved: int | None = Field(description="The revision that is in force while it is enabled.")
    latest: int = Field(description="The newest revision, which may await approval.")
    text: str = Field(description="The instruction or the skill's description, as approved if it has been.")
    draft: str | None = Field(None, description="The text of the newest revision, while it awaits approval.")
    created_at: datetime


class RevisionView(View):
    id: UUID
    number: int
    text: str
    files: dict[str, str]
    diff: str = Field(description="A unified diff from the revision before.")
    diff_from_in_force: str = Field("", description="What approving it would change, as a unified diff.")
    approved_at: datetime | None
    created_at: datetime


class NewInstruction(Input):
    text: Wording
    group_id: UUID | None = Field(None, description="Leave it out for the whole workspace.")
    topic_id: int | None = Field(
        None, ge=0, lt=2**53, description="Leave it out for the whole group. 0 is General."
    )


class NewWording(Input):
    version: Version
    text: Wording


class SkillFolder(Input):
    model_config = ConfigDict(str_strip_whitespace=False)

    files: dict[str, str] = Field(description="The text of SKILL.md and of any other files, by path.")
    keep_other_files: bool = Field(False, description="A known skill keeps the files that are not sent.")


class Decision(Input):
    version: Version


class RevisionApproval(Decision):
    revision: int = Field(ge=1, lt=2**31, description="Its number. An earlier one rolls back.")
