"""A person's request: their own words, apart from whatever they attached, quoted or forwarded."""

import re
from dataclasses import dataclass
from typing import Self

from demo.model.calls import Call

HINT = "Try “Where is NAME defined?”, “Open an issue: …” or “Remind me tomorrow at 10:00 to …”."

_LONGEST = 4096  # of a long paste, the rules read only the first message
_BYLINE = re.compile(r"\A\[[^\]\n]* writes\] ")
_CONTEXT = re.compile(
    r"(?:\A|\n\n)(?=In reply to .*:\n|Quoting this part:\n|Attached, .*:\n|Said in a recording:\n"
    r"|A forwarded message|\[photo\]|\[An attachment |That is a correction, )"
)
_CORRECTED = re.compile(r"That is a correction, .*?\n(`{3,})\n(.*?)\n\1$", re.S | re.M)
_ATTACHED = re.compile(r"^Attached, [^\n]*:\n(`{3,})\n(.*?)\n\1$", re.S | re.M)
_NUMBER = re.compile(r"(?:#|\b(?:issues?|pull request|pull|pr)[ /]#?)(\d{1,9})\b", re.I)


@dataclass(frozen=True)
class Request:
    call: Call
    repo: str
    words: str
    context: str
    is_correction: bool  # `words` are then those of the request that is answered again

    @classmethod
    def of(cls, call: Call) -> Self | None:
        """None where no repository is connected."""
        repos = re.findall(r"^- ([\w.-]+/[\w.-]*\w)", call.system, re.M)
        if not repos or "search_code" not in call.tools:
            return None
        words, context = _split(_BYLINE.sub("", call.question))
        if corrected := _CORRECTED.match(context):
            words, context = _split(corrected[2])
        repo = next((repo for repo in repos if repo.lower() in words.lower()), repos[0])
        return cls(call, repo, words[:_LONGEST], context, corrected is not None)

    @property
    def numbers(self) -> list[int]:
        return numbers_in(self.words)

    @property
    def attached(self) -> str:
        return "\n".join(text for _, text in _ATTACHED.findall(self.context))

    @property
    def result(self) -> str:
        """Of the latest tool call."""
        return self.call.tool_results[-1] if self.call.step else ""

    @property
    def error(self) -> str | None:
        """Why the latest tool call failed, if it did."""
        return self.result.removeprefix("Error: ") if self.result.startswith("Error: ") else None

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.words, re.I | re.S)


def numbers_in(text: str) -> list[int]:
    """Of the issues and pull requests that it names."""
    return [int(number) for number in _NUMBER.findall(text)]


def _split(question: str) -> tuple[str, str]:
    words, *context = _CONTEXT.split(question, maxsplit=1)
    return words.strip(), "".join(context)
