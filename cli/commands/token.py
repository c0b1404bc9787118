"""`repodesk token`."""

from typing import Annotated

import typer

app = typer.Typer(
    name="token", help="Tokens for the admin API.", no_args_is_help=True, rich_help_panel="Administration"
)

Whose = Annotated[str | None, typer.Option(help="An operator's name. Default: the first operator.")]


@app.command()
def create(
    label: Annotated[str, typer.Option(help="What it is for.")] = "command line",
    operator: Whose = None,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Default: until it is revoked.")] = None,
) -> None:
    """Print a new token, and nothing else."""
    from cli import tokens

    tokens.create(operator, label, days)


@app.command("list")
def list_tokens(operator: Whose = None) -> None:
    """Show each token's id, last use and label."""
    from cli import tokens

    tokens.show_all(operator)


@app.command()
def revoke(token: Annotated[str, typer.Argument(help="Its id, or the token itself.")]) -> None:
    """Make a token stop working at once."""
    from cli import tokens

    tokens.revoke(token)
