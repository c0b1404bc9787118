"""Approvals. One binds a person's tap to one exact payload, for a short time."""

import hashlib
import json
from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlmodel import Field

from models.frozen import Frozen
from models.rows import ActorRow, big, choice

LIFETIME = timedelta(minutes=15)


class ApprovalState(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"  # and being carried out
    REJECTED = "rejected"
    EXPIRED = "expired"
    DONE = "done"
    FAILED = "failed"
    UNCERTAIN = "uncertain"


def canonical(payload: Frozen) -> str:
    return json.dumps(payload.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))


def digest_of(canonical_payload: str) -> str:
    return hashlib.sha256(canonical_payload.encode()).hexdigest()


class Approval(ActorRow, table=True):
    __tablename__ = "approvals"

    key: str = Field(unique=True)
    subject_id: UUID | None = Field(default=None, index=True)  # the run or task that proposed it
    action: str
    payload: str
    digest: str
    state: ApprovalState = choice(ApprovalState, default=ApprovalState.PENDING)
    expires_at: datetime
    decided_by: int | None = big(default=None)
    decided_at: datetime | None = None
    checks: int = 0  # how often the person had an uncertain outcome checked again

    @property
    def is_intact(self) -> bool:
        return digest_of(self.payload) == self.digest
