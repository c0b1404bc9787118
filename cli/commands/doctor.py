"""`repodesk doctor`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check the installation, and say how to fix what is wrong. It sends and spends nothing."""
    from cli.doctor.findings import show
    from cli.doctor.runner import run_checks
    from cli.terminal import run, say
    from infra.logs import configure_logs

    configure_logs(quiet=True)
    report = run(run_checks())
    if as_json:
        say(report.model_dump_json(indent=2))
    else:
        show(report)
    raise typer.Exit(0 if report.ok else 1)
