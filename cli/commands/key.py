"""Changing the key that encrypts stored secrets, and carrying on after losing it."""

from typing import Annotated

import typer

app = typer.Typer(
    name="key", help="The key that encrypts stored secrets.", no_args_is_help=True, rich_help_panel="Data"
)


@app.command()
def rotate() -> None:
    """Re-encrypt every stored secret under a new key. If it is interrupted, run it again."""
    from cli import keys
    from cli.terminal import run, say

    say(run(keys.rotate()))


@app.command()
def reset(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete the stored secrets that the present key cannot read, when their own key is lost."""
    from cli import keys
    from cli.terminal import run, say

    if not yes:
        typer.confirm("Secrets stored under another key will be deleted for good. Go on?", abort=True)
    say(run(keys.reset()))
