"""Finds the part of an Actions job's log that says why it failed.

Each line that looks like a failure is ranked, with its neighbours, and the best lines that fit are kept in
their order. Repeats of one kind rank ever lower, so that fifty failed tests do not crowd out their error.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from models.text.shorten import cut

EXCERPT_LENGTH = 3_000

_LONGEST_LINE = 240
_READ_OF_LINE = 2_000  # bounds the work of the patterns below
_MATCHES_OF_A_RULE = 12
_TAIL = 100
_GAP_COST = len("[line 123456]\n")

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CONTROL = re.compile(
    r"(?:\x1b|\^\[)\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]"
)
_NUMBERS = re.compile(r"\d+")
_RULER = re.compile(r"([=_\-─━⎯*])\1{5,}")
_ERROR = "##[error]"
_STEP = ("##[group]Run ", "Post job cleanup.", "Cleaning up orphan processes")
_NOISE = re.compile(
    r"""
    \W*$ | \#\#\[(?:endgroup\]|group\](?!Run\ )) | \[(?:INFO|ERROR)\]\W*$
    | \s*(?:PASS\b|ok\s|[✓✔√]|---\ (?:PASS|SKIP)|===\ (?:RUN|PAUSE|CONT)|Compiling\ |Download)
    | .*(?:\.\.\.\ ok$|\ PASSED\b|\[\ *\d+%\]$|\[no\ test\ files\])
    | \s*at\ .*(?:node_modules|node:internal|/rustc/|\.cargo/|java\.base/|org\.junit|org\.apache\.maven)
    | \[ERROR\]\ (?:To\ see\ the\ full|Re-run\ Maven|For\ more\ information|\[Help|->\ \[Help|Please\ refer)
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    rank: float  # of its first match; lower is kept first
    before: int = 0
    after: int = 0
    latest_first: bool = False  # passing tests print such lines too, so the last are the likeliest


_RULES = [
    # The test that failed: pytest, go test, Jest, cargo, Maven, and then runners with one common form.
    _Rule(re.compile(r"^(?:FAILED|ERROR) \S+(?:::|\.py)"), 0),
    _Rule(re.compile(r"^_{3,} .+ _{3,}$"), 2),
    _Rule(re.compile(r"^\s*--- FAIL: "), 0, before=4, after=10),
    _Rule(re.compile(r"^\s*● (?!Console)"), 0, after=20),
    _Rule(re.compile(r"^\s*(?:test \S+ \.\.\. FAILED|---- \S+ stdout ----)"), 0, after=2),
    _Rule(re.compile(r"<<< (?:FAILURE|ERROR)!"), 0, after=5),
    _Rule(re.compile(r"^\s*(?:FAIL:?\s|not ok |[✕✗✖] )|\sFAILED$"), 1, after=4),
    # Its error, or the compiler's.
    _Rule(re.compile(r"^E {2,}\S"), 0, before=2, after=3),
    _Rule(re.compile(r"^\S+\.py:\d+: \w+$"), 2),
    _Rule(re.compile(r"panicked at |^panic: |Fatal Python error|Segmentation fault|DATA RACE"), 0, after=6),
    _Rule(re.compile(r"\berror(?:\[\w+\]| [A-Z]+\d+)?: |^\S+\.go:\d+:\d+: "), 1, before=1, after=6),
    _Rule(re.compile(r"^(?:\S+ )?\[ERROR\] +\S"), 1, after=1),
    _Rule(re.compile(r"^\* What went wrong"), 0, after=8),
    _Rule(re.compile(r"^##\[error\](?!Process completed)"), 0, before=1, after=2),
    _Rule(re.compile(r"(?:Error|Exception)(?::|$)|\bfatal: |\bERR!|\bERROR\b"), 3, 1, 3, latest_first=True),
    # The step's command, and the totals.
    _Rule(re.compile(r"^##\[group\]Run "), 4, latest_first=True),
    _Rule(re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|Failures: [1-9]"), 1, latest_first=True),
]


@dataclass(frozen=True)
class JobLog:
    lines: Sequence[str]
    first_number: int = 1  # above 1 if the start of a long log was dropped
    is_cut_short: bool = False  # its end was not read

    @classmethod
    def parse(cls, text: str, first_number: int = 1, *, is_cut_short: bool = False) -> "JobLog":
        lines = [_clean(line) for line in text.removesuffix("\n").split("\n")] if text else []
        return cls(lines, first_number, is_cut_short)

    @property
    def last_number(self) -> int:
        return self.first_number + len(self.lines) - 1

    def excerpt(self, length: int = EXCERPT_LENGTH, *, numbered: bool = True) -> str:
        """The lines that best explain the failure.

        At most `length` characters. With `numbered`, each run of lines says where it starts.
        """
        useful = [index for index in self._failed_steps() if not _NOISE.match(self.lines[index])]
        lines = [self.lines[index] for index in useful]
        kept: dict[int, str] = {}
        seen: set[str] = set()
        for _, position in sorted(_ranked(lines)):
            text = _shown(lines[position])
            cost = len(text) + 1 + (0 if position - 1 in kept else _GAP_COST)
            if text not in seen and cost <= length:
                kept[position], length = text, length - cost
                seen.add(text)
        shown: list[str] = []
        for position in sorted(kept):
            if position - 1 not in kept and (numbered or shown):
                shown.append(f"[line {self.first_number + useful[position]}]" if numbered else "…")
            shown.append(kept[position])
        return "\n".join(shown)

    def window(self, start: int, length: int) -> tuple[str, int]:
        """The lines from number `start` that fit in `length` characters, and the number of the next."""
        index, shown = max(start - self.first_number, 0), []
        while index < len(self.lines) and (length := length - len(self.lines[index]) - 1) >= 0:
            shown.append(self.lines[index])
            index += 1
        return "\n".join(shown), self.first_number + index

    def _failed_steps(self) -> list[int]:
        """The output of each step up to its last error, without the echo of its script and environment."""
        found: list[int] = []
        step: list[int] = []
        in_header = False
        for index, line in enumerate(self.lines):
            if line.startswith(_STEP):
                step, in_header = [index], line.startswith("##[group]")
            elif in_header and not line.startswith(_ERROR):
                in_header = not line.startswith("##[endgroup]")
            else:
                step.append(index)
                if line.startswith(_ERROR):
                    found += step
                    step = []
        return found + step if self.is_cut_short else found or list(range(len(self.lines)))


def _clean(line: str) -> str:
    """A log line as a terminal would show it: only what follows its last carriage return."""
    last = _TIMESTAMP.sub("", line).rstrip("\r").rpartition("\r")[2]
    return _CONTROL.sub("", last[:_READ_OF_LINE]).rstrip()


def _shown(line: str) -> str:
    return cut(_RULER.sub(r"\1\1\1", line.removeprefix(_ERROR).removeprefix("##[group]")), _LONGEST_LINE)


def _ranked(lines: Sequence[str]) -> Iterator[tuple[float, int]]:
    """Ranks and positions. A line can come several times."""
    for distance in range(min(_TAIL, len(lines))):
        yield 1.5 + distance * 0.7, len(lines) - 1 - distance
    for rule in _RULES:
        for nth, position in enumerate(_matches(rule, lines)):
            for near in range(max(position - rule.before, 0), min(position + rule.after + 1, len(lines))):
                reach = rule.after if near > position else rule.before
                yield rule.rank + 2 * nth + abs(near - position) * min(1, 6 / (reach or 1)), near


def _matches(rule: _Rule, lines: Sequence[str]) -> Iterator[int]:
    """Lines that differ only in their numbers count as one."""
    shapes: set[str] = set()
    for position in reversed(range(len(lines))) if rule.latest_first else range(len(lines)):
        if (
            rule.pattern.search(lines[position])
            and (shape := _NUMBERS.sub("", lines[position])) not in shapes
        ):
            yield position
            shapes.add(shape)
            if len(shapes) == _MATCHES_OF_A_RULE:
                return
