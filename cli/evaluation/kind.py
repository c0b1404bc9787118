"""What an evaluation tries the models on."""

from enum import StrEnum


class Kind(StrEnum):
    ANSWERS = "answers"
    REVIEWS = "reviews"
