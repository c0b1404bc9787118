"""Review findings: what a model claims, and what a claim becomes once its location is confirmed."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from models.frozen import Frozen
from models.github.content import Side

_LONGEST_QUOTE = 60  # lines
_LONGEST_SUGGESTION = 4000


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class FindingState(StrEnum):
    OPEN = "open"
    FIXED = "fixed"
    DISMISSED = "dismissed"


def _said(longest: int) -> AfterValidator:
    def check(text: str) -> str:
        if not (text := text.strip()):
            raise ValueError("it is empty")
        return text if len(text) <= longest else f"{text[: longest - 1]}…"

    return AfterValidator(check)


def _strict(schema: dict[str, Any]) -> None:
    """Providers that enforce a schema want every field required, and no defaults."""
    properties = schema["properties"]
    for field in properties.values():
        field.pop("default", None)
    schema.update(required=list(properties), additionalProperties=False)


class Answered(Frozen):
    model_config = ConfigDict(json_schema_extra=_strict)


class Claim(Answered):
    path: str
    side: Literal["new", "old"] = "new"
    start_line: int
    end_line: int
    quote: str
    severity: Annotated[Severity, BeforeValidator(lambda word: str(word).strip().lower())]
    title: Annotated[str, _said(150)]
    failure: Annotated[str, _said(1500)]
    suggestion: str | None = None


class Claims(Answered):
    summary: Annotated[str, _said(1200)]
    findings: tuple[Claim, ...]


class Ruling(Answered):
    id: str
    reason: str = ""
    stands: bool


class Rulings(Answered):
    verdicts: tuple[Ruling, ...]


class Citation(Answered):
    path: str
    start_line: int
    end_line: int


class Explanation(Answered):
    answer: Annotated[str, _said(8000)]
    citations: tuple[Citation, ...]


class Place(Frozen):
    path: str
    side: Side = Field(description="LEFT for lines that the change removes, numbered as they were")
    start_line: int
    end_line: int
    quote: str

    def overlaps(self, other: "Place") -> bool:
        meets = self.start_line <= other.end_line and other.start_line <= self.end_line
        return meets and (self.path, self.side) == (other.path, other.side)

    @property
    def label(self) -> str:
        return f"{self.path}:{self.start_line}" + f"-{self.end_line}" * (self.end_line > self.start_line)


class Fault(Frozen):
    place: Place
    severity: Severity
    title: str
    failure: str
    suggestion: str | None = None  # replaces exactly the lines of `place`

    @property
    def urgency(self) -> tuple[int, str, int]:
        return self.severity.rank, self.place.path, self.place.start_line


class EarlierFinding(Frozen):
    """A finding of an earlier review."""

    number: int
    state: FindingState
    fault: Fault


class LeftOut(Frozen):
    path: str
    why: str


class Coverage(Frozen):
    reviewed: tuple[str, ...] = ()
    unchanged: int = 0  # files with nothing new since an earlier review
    left_out: tuple[LeftOut, ...] = ()
    parts: int = 0
    misquoted: int = 0
    refuted: int = 0
    fallback_models: tuple[str, ...] = ()  # that did some of the work


class Judgement(Frozen):
    summary: str
    faults: tuple[Fault, ...]  # new ones, worst first
    known: tuple[EarlierFinding, ...]  # as they stand at this head
    coverage: Coverage
    seen: dict[str, tuple[str, ...]]  # the fingerprints of all that has been reviewed, by path

    def with_fallback(self, models: Sequence[str]) -> Self:
        coverage = self.coverage.model_copy(update={"fallback_models": tuple(models)})
        return self.model_copy(update={"coverage": coverage})


def locate(quote: str, lines: Sequence[str], near: int) -> range | None:
    """The numbers of the quoted lines nearest to `near`. Spacing may differ, and one line may be in part."""
    wanted = [_squeezed(line) for line in quote.strip().split("\n")]
    if wanted == [""] or len(wanted) > _LONGEST_QUOTE:
        return None
    have = [_squeezed(line) for line in lines]
    starts = [
        n
        for n, line in enumerate(have, 1)
        if line == wanted[0] and have[n - 1 : n - 1 + len(wanted)] == wanted
    ]
    if len(wanted) == 1 and not starts:
        starts = [n for n, line in enumerate(have, 1) if wanted[0] in line]
    start = min(starts, key=lambda number: abs(number - near), default=None)
    return None if start is None else range(start, start + len(wanted))


def place_at(path: str, side: Side, lines: Sequence[str], span: range) -> Place:
    quote = "\n".join(lines[span.start - 1 : span.stop - 1])
    return Place(path=path, side=side, start_line=span.start, end_line=span.stop - 1, quote=quote)


def confirm(claim: Claim, path: str, lines: Sequence[str]) -> Fault | None:
    """None if the quoted code is not in the file. The quotation decides the lines, not the model's count."""
    if (span := locate(claim.quote, lines, claim.start_line)) is None:
        return None
    place = place_at(path, "LEFT" if claim.side == "old" else "RIGHT", lines, span)
    is_exact = (
        len(span) == claim.end_line - claim.start_line + 1 and place.quote.split() == claim.quote.split()
    )
    fits = is_exact and claim.side == "new" and len(claim.suggestion or "") <= _LONGEST_SUGGESTION
    suggestion = claim.suggestion if fits and claim.suggestion not in ("", place.quote) else None
    title = " ".join(claim.title.split())
    return Fault(
        place=place, severity=claim.severity, title=title, failure=claim.failure, suggestion=suggestion
    )


def _squeezed(line: str) -> str:
    return " ".join(line.split())
