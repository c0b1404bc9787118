"""Instructions and skills. A revision never changes, and only an approved one can be in force."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import UniqueConstraint

from models.resources import Versioned
from models.rows import TenantRow, big, choice, document, parent, prose
from models.text.short_codes import code_of

INSTRUCTION_LENGTH = 2000
SCOPE_LENGTH = 8000  # of all the instructions in one scope: every prompt there pays for them
MOST_SKILLS = 50


class GuidanceKind(StrEnum):
    INSTRUCTION = "instruction"
    SKILL = "skill"


class InstructionScope(StrEnum):
    WORKSPACE = "workspace"
    GROUP = "group"
    TOPIC = "topic"
    PERSONAL = "personal"


class Guidance(TenantRow, Versioned, table=True):
    """An instruction or a skill, through all its revisions."""

    __tablename__ = "guidance"
    __table_args__ = (UniqueConstraint("workspace_id", "name"),)

    kind: GuidanceKind = choice(GuidanceKind)
    name: str | None = None  # a skill's
    chat_id: int | None = big(default=None)  # None for the whole workspace
    topic_id: int = big(default=0)
    all_topics: bool = False  # it covers the whole group, whatever `topic_id` says
    user_id: int | None = big(default=None)  # set on a personal one, whose chat is that person's
    approved: int | None = None  # the number of the revision that was approved last
    enabled: bool = False

    @property
    def code(self) -> str:
        return code_of(self.id)

    @property
    def reach(self) -> InstructionScope:
        if self.chat_id is None:
            return InstructionScope.WORKSPACE
        if self.all_topics:
            return InstructionScope.GROUP
        return InstructionScope.PERSONAL if self.user_id else InstructionScope.TOPIC


class Revision(TenantRow, table=True):
    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("guidance_id", "number"),)

    guidance_id: UUID = parent("guidance", index=False)
    number: int
    text: str = prose()  # what every prompt holds: the instruction, or the skill's description
    files: dict[str, str] = document(dict[str, str], default_factory=dict)  # a skill's, by path
    approved_at: datetime | None = None  # the audit says by whom
