"""What an evaluation measured, for each case and in total."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Self

from rich.table import Table
from rich.text import Text

from cli.evaluation.kind import Kind
from models.frozen import Frozen
from models.providers.prices import Total, dollars


class Score(Frozen):
    found: bool = False
    citations: int = 0
    valid_citations: int = 0
    other_findings: int = 0


class Result(Score):
    model: str
    case: str
    failure: str | None
    calls: int
    seconds: float
    cost: Total


class Summary(Frozen):
    model: str
    cases: int
    found: int
    citations: int
    valid_citations: int
    other_findings: int
    failed: int
    calls: int
    seconds: float
    cost: Total

    @classmethod
    def of(cls, model: str, results: Sequence[Result]) -> Self:
        own = [result for result in results if result.model == model]
        return cls(
            model=model,
            cases=len(own),
            found=sum(result.found for result in own),
            citations=sum(result.citations for result in own),
            valid_citations=sum(result.valid_citations for result in own),
            other_findings=sum(result.other_findings for result in own),
            failed=sum(result.failure is not None for result in own),
            calls=sum(result.calls for result in own),
            seconds=round(sum(result.seconds for result in own), 1),
            cost=sum((result.cost for result in own), Decimal(0)),
        )


class Report(Frozen):
    """It holds only the cases that every model finished, so that the rows can be compared."""

    kind: Kind
    cap: Total
    spent: Total
    stopped: str | None  # why it ended early
    models: tuple[Summary, ...]
    results: tuple[Result, ...]


def as_table(report: Report) -> Table:
    headings = ("Found", "Citations valid", "Other findings", "Failed", "Model calls", "Seconds", "Cost")
    table = Table(box=None, pad_edge=False)
    table.add_column("Model", overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right")
    for row in report.models:
        table.add_row(
            Text(row.model),
            f"{row.found}/{row.cases}",
            f"{row.valid_citations}/{row.citations}",
            *map(str, (row.other_findings, row.failed, row.calls, row.seconds)),
            dollars(row.cost),
        )
    return table
