"""The ids of the keys that encrypt stored secrets: one, or two during a rotation. An id is no secret."""

from sqlmodel import Field

from models.rows import Row


class KeyInUse(Row, table=True):
    __tablename__ = "keys_in_use"

    key_id: bytes = Field(unique=True)
