"""What a comment on a pull request asks of the reviewer."""

import re
from enum import StrEnum
from typing import NamedTuple

from models.github.mentions import addressed_words

_VERB = re.compile(r"(?:please\s+)?/?([a-z]+)(?![\w-])[\s.,:!?]*(.*)", re.IGNORECASE | re.DOTALL)
_DISMISSAL = re.compile(
    r"\s*(false positive|won['\u2019]?t ?fix|not an? (bug|issue|problem)|by design|intended|intentional)"
    r"\s*($|[.,:;!\n])",
    re.IGNORECASE,
)
_NUMBERS = re.compile(r"(?:(?:findings?|and)\b|[\s,#]|\d{1,6}\b)*", re.IGNORECASE)


class Verb(StrEnum):
    REVIEW = "review"
    EXPLAIN = "explain"
    FIX = "fix"
    STATUS = "status"
    CANCEL = "cancel"
    DISMISS = "dismiss"


class ReviewCommand(NamedTuple):
    verb: Verb
    words: str = ""

    @property
    def numbers(self) -> set[int]:
        """The findings that it opens with, as in "fix 1, 3 and 4"."""
        opening = _NUMBERS.match(self.words[:200])
        return set(map(int, re.findall(r"\d+", opening[0] if opening else "")))

    @property
    def reason(self) -> str:
        """What follows the numbers, as in "dismiss 2: the caller checks that"."""
        opening = _NUMBERS.match(self.words[:200])
        return self.words[opening.end() if opening else 0 :].lstrip(":;.-–— \n").strip()


def parse_command(body: str, name: str) -> ReviewCommand | None:
    found = _VERB.match(addressed_words(body, name) or "")
    return (
        ReviewCommand(Verb(found[1].lower()), found[2]) if found and found[1].lower() in set(Verb) else None
    )


def dismissal_of(reply: str) -> ReviewCommand:
    """The dismiss command that a reply such as "By design: prices are never negative" stands for."""
    return ReviewCommand(Verb.DISMISS, f": {_DISMISSAL.sub('', reply, count=1)}")


def is_dismissal(reply: str) -> bool:
    """Whether a reply in a finding's thread dismisses it without naming the command."""
    return _DISMISSAL.match(reply) is not None
