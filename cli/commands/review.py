"""`repodesk review`. It needs a model and a sandbox, and neither Telegram, GitHub nor a database."""

from enum import StrEnum
from typing import Annotated

import typer

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@app.command(rich_help_panel="For developers")
def review(
    commits: Annotated[
        str,
        typer.Argument(metavar="[BASE..HEAD]", help="Default: the current commit, against the main branch."),
    ] = "",
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
) -> None:
    """Review the commits of this checkout as a pull request would be reviewed, and print the findings."""
    from cli import local_review
    from cli.terminal import run

    report = run(local_review.review_checkout(commits))
    print(report.model_dump_json(indent=2) if output is Format.JSON else local_review.as_text(report))
