"""A check's result. Each warning or failure names its fix."""

from collections.abc import Sequence
from enum import StrEnum

from rich.console import Console
from rich.table import Table
from rich.text import Text

from models.frozen import Frozen


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"  # it is not in use, or depends on something that failed
    WARNING = "warning"  # something optional will not work
    FAILED = "failed"


class Finding(Frozen):
    check: str
    status: Status
    detail: str
    fix: str | None = None


class Report(Frozen):
    ok: bool
    findings: Sequence[Finding]


def ok(check: str, detail: str) -> Finding:
    return Finding(check=check, status=Status.OK, detail=detail)


def skipped(check: str, detail: str) -> Finding:
    return Finding(check=check, status=Status.SKIPPED, detail=detail)


def warning(check: str, detail: str, fix: str) -> Finding:
    return Finding(check=check, status=Status.WARNING, detail=detail, fix=fix)


def failed(check: str, detail: str, fix: str) -> Finding:
    return Finding(check=check, status=Status.FAILED, detail=detail, fix=fix)


_COLOURS = {Status.OK: "green", Status.SKIPPED: "dim", Status.WARNING: "yellow", Status.FAILED: "bold red"}


def show(report: Report) -> None:
    table = Table.grid(padding=(0, 2))
    for overflow in ("ellipsis", "ellipsis", "fold"):
        table.add_column(overflow=overflow, no_wrap=overflow != "fold")
    for finding in report.findings:
        fix = Text(f"\nFix: {finding.fix}", style="bold") if finding.fix else ""
        status = Text(finding.status, style=_COLOURS[finding.status])
        table.add_row(status, finding.check, Text.assemble(finding.detail, fix))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # so that a script finds each sentence on one line
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
    failures = sum(finding.status is Status.FAILED for finding in report.findings)
    print(f"\nChecks that failed: {failures}." if failures else "\nNothing failed.")
