"""What the model provider and GitHub received for each request."""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from demo.model import Usage
from tests.install import Install

_TAG = re.compile(r"request-\d+\.")
_SETTLED_SECONDS = 5  # by then a call has its usage


@dataclass(frozen=True)
class Paid:
    """A call to the model provider. It has no usage if a fault kept it from the model."""

    what: tuple[str, int]  # the question and the step: the same twice is a repeat
    usage: Usage | None
    at: float


class Witness:
    def __init__(self, install: Install) -> None:
        self._install = install
        self.paid: defaultdict[str, list[Paid]] = defaultdict(list)  # by tag; "" for calls about no request
        self.published: Counter[str] = Counter()

    def condense(self, older_than: float = _SETTLED_SECONDS) -> None:
        """Thousands of whole prompts would slow the stand-ins down, and so the product."""
        install, before = self._install, time.monotonic() - older_than
        for call in (call for call in install.model.calls if call.at <= before):
            self.paid[_tag_in(call.question)].append(Paid((call.question, call.step), call.usage, call.at))
        install.model.calls[:] = [call for call in install.model.calls if call.at > before]
        install.telegram.calls.clear()
        install.github.calls.clear()

    def catch_up(self) -> None:
        self.condense(older_than=0)
        recordings, issues = self._install.model.recordings, self._install.repo.issues
        for recording in recordings:
            self.paid[_tag_in(recording.audio.decode())].append(Paid(("", 0), recording.usage, recording.at))
        recordings.clear()
        titles = [issue.title for issue in issues]
        comments = [comment.body for issue in issues for comment in issue.comments]
        self.published = Counter(map(_tag_in, titles + comments))


def _tag_in(text: str) -> str:
    found = _TAG.search(text)
    return found[0] if found else ""
