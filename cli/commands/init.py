"""`repodesk init`."""

import typer

app = typer.Typer()


@app.command()
def init() -> None:
    """Write a .env by answering a few questions, where there is no browser."""
    from cli.init_wizard import run_wizard

    run_wizard()
