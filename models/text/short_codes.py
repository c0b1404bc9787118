"""The short name by which a person or a model points at one of a few rows."""

from uuid import UUID

CODE_LENGTH = 6


def code_of(row_id: UUID) -> str:
    return row_id.hex[-CODE_LENGTH:]  # an id begins with its time, and ends in random digits


def as_code(typed: str) -> str:
    return typed.strip("`'\"“”[]()<>#:,. ").lower()


def split_word(text: str) -> tuple[str, str]:
    """A command's first word, tidied, and the rest as it was typed."""
    word, *rest = text.split(maxsplit=1) or [""]
    return as_code(word), "".join(rest).strip()
