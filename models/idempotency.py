"""The idempotency keys of operators' recent writes, each with its first response."""

from datetime import timedelta

from pydantic import ConfigDict
from sqlmodel import Field

from models.frozen import Frozen
from models.rows import Row

KEY_LASTS = timedelta(hours=24)


class IdempotencyKey(Row, table=True):
    """A key with its first response. That can hold a new token, so only the same caller can decrypt it."""

    __tablename__ = "idempotency_keys"

    digest: str = Field(unique=True)
    response: str | None = None  # None while the first request runs


class StoredResponse(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    request_digest: str
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
