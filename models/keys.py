"""Which keys stored secrets may be under: one, or two in a rotation. An id gives away nothing of its key."""

from sqlmodel import Field

from models.rows import Row


class KeyInUse(Row, table=True):
    __tablename__ = "keys_in_use"

    key_id: bytes = Field(unique=True)
