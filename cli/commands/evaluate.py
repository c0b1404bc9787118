"""`repodesk eval`. It needs a model provider and a checkout, and neither Telegram, GitHub nor a database."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer

from cli.commands.review import Format
from cli.evaluation.kind import Kind

app = typer.Typer()


def _amount(typed: str) -> Decimal:
    try:
        if 0 <= (amount := Decimal(typed.strip().removeprefix("$"))) <= 10**6:
            return amount
    except InvalidOperation:
        pass
    raise typer.BadParameter("give an amount of US dollars, like 5 or 0.50")


@app.command("eval", rich_help_panel="For developers")
def evaluate(
    kind: Annotated[
        Kind, typer.Argument(case_sensitive=False, help="What to try the models on.")
    ] = Kind.ANSWERS,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A model to try. Repeat it for each. Default: the configured one."),
    ] = None,
    max_cost: Annotated[
        str, typer.Option(metavar="DOLLARS", help="The most to spend, for all models together.")
    ] = "5",
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=IN,OUT", help="Dollars per million tokens, if RepoDesk lacks the price."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="How many cases. Default: 10, or all of --cases.")
    ] = None,
    cases: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A JSONL file to use instead of the history."),
    ] = None,
    print_cases: Annotated[
        bool, typer.Option("--print-cases", help="Print the cases as JSONL, and call no model.")
    ] = False,
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
) -> None:
    """Compare models on questions or reviews made from this checkout's history."""
    from rich.console import Console

    from cli.evaluation import run as evaluation
    from cli.evaluation.candidates import candidates
    from cli.evaluation.report import as_table
    from cli.terminal import note, run

    cap = _amount(max_cost)
    git_dir, found = run(evaluation.load_cases(kind, cases, count))
    if print_cases:
        print(*(case.model_dump_json() for case in found), sep="\n")
        return
    report = run(evaluation.evaluate(git_dir, kind, found, candidates(model or (), price or ()), cap))
    if output is Format.JSON:
        print(report.model_dump_json(indent=2))
    else:
        Console().print(as_table(report))
    if report.stopped:
        note(report.stopped)
        raise typer.Exit(1)
