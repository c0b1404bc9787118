"""`repodesk operator`."""

from typing import Annotated

import typer

app = typer.Typer(
    name="operator",
    help="Accounts for the panel and the admin API.",
    no_args_is_help=True,
    rich_help_panel="Administration",
)


@app.command()
def add(name: str) -> None:
    """Add an account, and print the link with which its operator sets a password."""
    from cli import accounts

    accounts.add(name)


@app.command()
def recover(name: Annotated[str | None, typer.Argument(help="Default: the first operator.")] = None) -> None:
    """Print a link that sets a new password and ends the account's sessions."""
    from cli import accounts

    accounts.recover(name)


@app.command("list")
def list_operators() -> None:
    """Show the accounts."""
    from cli import accounts

    accounts.show_all()


@app.command()
def disable(name: str) -> None:
    """Shut an account out, and revoke its sessions, tokens and links."""
    from cli import accounts

    accounts.set_disabled(name, True)


@app.command()
def enable(name: str) -> None:
    """Let a disabled account sign in again."""
    from cli import accounts

    accounts.set_disabled(name, False)


@app.command()
def give(name: str, workspace: Annotated[str, typer.Argument(help="Its slug.")]) -> None:
    """Make an operator an owner of a workspace, such as one whose owner has left."""
    from cli import accounts

    accounts.give(name, workspace)
